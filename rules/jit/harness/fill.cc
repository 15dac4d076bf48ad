// The contents of buffers: constants, seeded random values and files.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "buffer.h"
#include "verdict.h"

namespace {

// The rest of `text` if it starts with `prefix`, or null.
const char* after(const char* text, const char* prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

void store(const Buffer& buffer, size_t index, Number value, const char* origin) {
  const Argument& argument = buffer.argument();
  argument.type->store(buffer.data(), index, value);
  if (argument.type->is_integer() && buffer.at(index) != value)
    fail("%s: %.20Lg does not fit `%s`, which is %s", origin, value, argument.name, argument.type->name);
}

// Stores as many of the blank-separated numbers as fit, and returns how many there are.
size_t store_numbers(const Buffer& buffer, const char* text, const char* origin) {
  bool exact = buffer.argument().type->is_integer();
  for (size_t count = 0, line = 1;; ++count) {
    for (; isspace(static_cast<unsigned char>(*text)); ++text) line += *text == '\n';
    if (!*text) return count;
    char* end;
    // Reading a double through a long double would round it twice.
    Number value = exact ? strtold(text, &end) : strtod(text, &end);
    int length = strcspn(text, " \t\r\n");
    if (end != text + length) fail("%s:%zu: `%.*s` is not a number", origin, line, length, text);
    if (count < buffer.argument().count) store(buffer, count, value, origin);
    text = end;
  }
}

void fill_values(const Buffer& buffer, const char* values) {
  if (store_numbers(buffer, values, "the BUILD file") > 1) return;
  size_t size = buffer.argument().type->bytes;
  for (size_t offset = size; offset < buffer.bytes(); offset += size)
    memcpy(buffer.data() + offset, buffer.data(), size);
}

// SplitMix64: a seed gives the same values on every machine, which <random> does not promise.
uint64_t next_random(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

void fill_random(const Buffer& buffer, const char* parameters) {
  char* rest;
  uint64_t state = strtoull(parameters, &rest, 10);
  Number low = strtold(rest, &rest), high = strtold(rest, &rest);
  for (size_t index = 0; index < buffer.argument().count; ++index) {
    uint64_t bits = next_random(state);
    Number value = buffer.argument().type->is_integer()
                       ? low + Number(bits % (static_cast<unsigned __int128>(high - low) + 1))
                       : double(low) + double(high - low) * (double(bits >> 11) * 0x1p-53);
    store(buffer, index, value, "jit_random");
  }
}

// Checks that a NumPy file has the argument's type and shape, and returns where its elements start.
size_t skip_npy_header(const Argument& argument, const char* path, const char* content, size_t size) {
  const char* newline = size > 12 ? static_cast<const char*>(memchr(content + 12, '\n', size - 12)) : nullptr;
  if (!after(content, "\x93NUMPY") || !newline) fail("%s is not a NumPy file", path);
  const char* header = content + (content[6] == 1 ? 10 : 12);
  header = strndup(header, newline - header);

  char wanted[512];
  const ElementType& type = *argument.type;
  int length = sprintf(wanted, "'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                       type.bytes == 1 ? '|' : '<', type.kind == JIT_BFLOAT ? 'V' : type.name[0], type.bytes);
  for (size_t axis = 0; axis < argument.shape.size(); ++axis)
    length += sprintf(wanted + length, axis ? ", %zu" : "%zu", argument.shape[axis]);
  strcat(wanted, argument.shape.size() == 1 ? ",)" : ")");
  if (!strstr(header, wanted))
    fail("%s holds %.*s}, but `%s` needs {%s}", path, int(strcspn(header, "}")), header, argument.name, wanted);
  return newline + 1 - content;
}

void fill_from_file(const Buffer& buffer, const char* path) {
  const Argument& argument = buffer.argument();
  struct stat status;
  FILE* file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &status) != 0) fail("cannot read %s: %m", path);
  char* content = static_cast<char*>(calloc(status.st_size + 1, 1));
  size_t size = fread(content, 1, status.st_size, file);
  fclose(file);

  const char* extension = strrchr(path, '.') ? strrchr(path, '.') : "";
  if (strcmp(extension, ".txt") == 0) {
    const char* after_bom = after(content, "\xef\xbb\xbf");
    size_t count = store_numbers(buffer, after_bom ? after_bom : content, path);
    if (count != argument.count)
      fail("%s holds %zu numbers, but `%s` has %zu elements", path, count, argument.name, argument.count);
  } else {
    size_t start = strcmp(extension, ".npy") == 0 ? skip_npy_header(argument, path, content, size) : 0;
    if (size - start != buffer.bytes())
      fail("%s holds %zu bytes of data, but `%s` needs %zu (%zu elements of %s)", path, size - start,
           argument.name, buffer.bytes(), argument.count, argument.type->name);
    memcpy(buffer.data(), content + start, buffer.bytes());
  }
  free(content);
}

}  // namespace

void fill_buffer(const Buffer& buffer, const char* recipe) {
  if (const char* values = after(recipe, "values ")) return fill_values(buffer, values);
  if (const char* parameters = after(recipe, "random ")) return fill_random(buffer, parameters);
  if (const char* path = after(recipe, "file ")) return fill_from_file(buffer, path);
  for (size_t index = 0; index < buffer.argument().count; ++index) store(buffer, index, index, "jit_iota");
}
