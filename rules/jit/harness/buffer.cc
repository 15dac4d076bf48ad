#include "buffer.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verdict.h"

// Only a sanitized program has it.
extern "C" __attribute__((weak, visibility("default"))) void __asan_poison_memory_region(const void*, size_t);

namespace {

constexpr size_t kFenceBytes = 1 << 20;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

Buffer::Buffer(const Argument& argument, const char* recipe) : argument_(&argument) {
  size_t accessible = round_up(bytes(), getpagesize());
  void* region = mmap(nullptr, accessible + 2 * kFenceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  begin_ = static_cast<char*>(region) + kFenceBytes;
  if (region == MAP_FAILED || mprotect(begin_, accessible, PROT_READ | PROT_WRITE) != 0)
    fail("cannot allocate %zu bytes for `%s`: %m", bytes(), argument.name);
  end_ = begin_ + accessible;
  data_ = end_ - round_up(bytes(), kAlignment);
  memset(begin_, padding_byte(), accessible);
  fill_buffer(*this, recipe);
  if (__asan_poison_memory_region) {
    __asan_poison_memory_region(begin_, data_ - begin_);
    __asan_poison_memory_region(data_ + bytes(), end_ - (data_ + bytes()));
  }
}

// An input's padding reads as NaN, which spoils the result. An output's is something else, so that
// copying the one over the other shows.
char Buffer::padding_byte() const { return argument_->role == Role::kInput ? '\xff' : '\xa5'; }

void Buffer::make_read_only() const { mprotect(begin_, end_ - begin_, PROT_READ); }

bool Buffer::is_near(const char* address) const {
  return begin_ - kFenceBytes <= address && address < end_ + kFenceBytes;
}

const char* Buffer::damaged_padding() const {
  for (const char* byte = data_ + bytes(); byte < end_; ++byte)
    if (*byte != padding_byte()) return byte;
  for (const char* byte = data_ - 1; byte >= begin_; --byte)
    if (*byte != padding_byte()) return byte;
  return nullptr;
}

const char* Buffer::describe(const char* address) const {
  static char text[256];
  ptrdiff_t offset = address - data_, size = argument_->type->bytes;
  ptrdiff_t index = (offset < 0 ? offset - size + 1 : offset) / size;
  if (0 <= index && size_t(index) < argument_->count)
    snprintf(text, sizeof text, "element %td of `%s`, which is a read-only input", index, argument_->name);
  else
    snprintf(text, sizeof text, "element %td of `%s`, which has %zu elements", index, argument_->name,
             argument_->count);
  return text;
}
