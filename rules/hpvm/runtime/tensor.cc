#include "tensor.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

namespace hpvm {
namespace {

// Live tensors form a list, newest first.
struct Allocation {
  Tensor tensor;
  Ref value;
  size_t serial;
  Allocation *older;
};

Allocation *newest = nullptr;
size_t tensors_made = 0, values_made = 0;
long all_abandoned = 0;
bool requests_all = false;
pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

Allocation *find(const void *address) {
  Allocation *live = newest;
  while (live && &live->tensor != address) live = live->older;
  return live;
}

float *allocate(Shape shape) {
  void *data = malloc(shape.bytes());
  if (!data) fail("no memory for a tensor of shape %s", ShapeText(shape).text);
  return static_cast<float *>(data);
}

// The program gets a copy, so that the value stays as it is, and shows later whether the copy has been changed.
void request(Allocation &live) {
  if (live.tensor.requested_data) return;
  Value &value = *live.value;
  void *copy = memcpy(allocate(value), on_host(value), value.bytes());
  __atomic_store_n(&live.tensor.requested_data, copy, __ATOMIC_RELEASE);
}

}  // namespace

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fflush(stdout);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(1);
}

ShapeText::ShapeText(Shape shape) {
  snprintf(text, sizeof text, "%ldx%ldx%ldx%ld", shape.n, shape.c, shape.h, shape.w);
}

Lock::Lock() { pthread_mutex_lock(&mutex); }
Lock::~Lock() { pthread_mutex_unlock(&mutex); }

Value::~Value() {
  all_abandoned -= abandoned_;
  free(host_);
}

float *Value::make_host() { return host_ = allocate(*this); }

void Value::abandon() { all_abandoned += abandoned_ = host_ ? bytes() : 0; }

long abandoned_bytes() { return all_abandoned; }

Ref make_value(Shape shape) {
  const long sizes[] = {shape.n, shape.c, shape.h, shape.w};
  long bytes = sizeof(float);
  for (long size : sizes)
    if (size < 1 || __builtin_mul_overflow(bytes, size, &bytes))
      fail("a tensor cannot have the shape %s", ShapeText(shape).text);
  return std::make_shared<Value>(shape, values_made++);
}

const float *on_host(Value &value) {
  const Lock lock;
  if (!value.host()) backend::fetch(value);
  return value.host();
}

Tensor *make_tensor(Ref value) {
  const Lock lock;
  const size_t n = value->n, c = value->c, h = value->h, w = value->w;
  const Tensor tensor = {nullptr, size_t(value->size()), size_t(value->bytes()), {4, {n, c, h, w}}, nullptr};
  newest = new Allocation{tensor, std::move(value), tensors_made++, newest};
  if (requests_all) request(*newest);
  return newest->tensor.original = &newest->tensor;
}

Ref value_of(const void *address) {
  const Lock lock;
  Allocation *live = find(address);
  if (!live) fail("%p is not a tensor, or is one that has been freed", address);
  const size_t *sizes = live->tensor.dims.dim_sizes;
  const Shape shape = {long(sizes[0]), long(sizes[1]), long(sizes[2]), long(sizes[3])};
  const bool reshaped = !shape.same_shape(*live->value);
  if (reshaped) request(*live);
  const void *data = live->tensor.requested_data;
  if (reshaped || (data && memcmp(data, live->value->host(), shape.bytes()))) {
    live->value->abandon();
    live->value = make_value(shape);
    memcpy(live->value->make_host(), data, shape.bytes());
  }
  return live->value;
}

size_t next_serial() { return tensors_made; }

void free_since(size_t first, const uintptr_t *keep, size_t keep_count) {
  const Lock lock;
  for (Allocation **link = &newest; *link && (*link)->serial >= first;) {
    Allocation *live = *link;
    bool kept = false;
    for (size_t i = 0; i < keep_count; i++) kept |= keep[i] == reinterpret_cast<uintptr_t>(&live->tensor);
    if (kept) {
      link = &live->older;
    } else {
      *link = live->older;
      live->value->abandon();
      free(live->tensor.requested_data);
      delete live;
    }
  }
}

}  // namespace hpvm

void hpvm_request_tensor(void *tensor, int destination) {
  const hpvm::Lock lock;
  if (hpvm::Allocation *live = hpvm::find(tensor); live && destination == 0) hpvm::request(*live);
}

// See for_bitcode.h.
extern "C" void hpvm_request_all_tensors() { hpvm::requests_all = true; }
