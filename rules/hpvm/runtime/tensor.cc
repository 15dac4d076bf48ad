#include "tensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace hpvm {
namespace {

// Live tensors form a list, newest first.
struct Allocation {
  Tensor tensor;
  size_t serial;
  Allocation *older;
};

Allocation *newest = nullptr;
size_t made = 0;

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

View view(const void *address) {
  for (const Allocation *live = newest; live; live = live->older) {
    if (&live->tensor != address) continue;
    const size_t *sizes = live->tensor.dims.dim_sizes;
    return {{long(sizes[0]), long(sizes[1]), long(sizes[2]), long(sizes[3])},
            static_cast<float *>(live->tensor.host_data)};
  }
  fail("%p is not a tensor, or is one that has been freed", address);
}

Tensor *allocate(Shape shape) {
  const long sizes[] = {shape.n, shape.c, shape.h, shape.w};
  long bytes = sizeof(float);
  for (long size : sizes)
    if (size < 1 || __builtin_mul_overflow(bytes, size, &bytes))
      fail("a tensor cannot have the shape %s", ShapeText(shape).text);
  void *data = calloc(bytes, 1);
  if (!data) fail("no memory for a tensor of shape %s", ShapeText(shape).text);
  newest = new Allocation{{data, size_t(shape.size()), size_t(bytes), {4, {}}}, made++, newest};
  for (int axis = 0; axis < 4; axis++) newest->tensor.dims.dim_sizes[axis] = sizes[axis];
  return &newest->tensor;
}

size_t next_serial() { return made; }

void free_since(size_t first, const uintptr_t *keep, size_t keep_count) {
  for (Allocation **link = &newest; *link && (*link)->serial >= first;) {
    Allocation *live = *link;
    bool kept = false;
    for (size_t i = 0; i < keep_count; i++) kept |= keep[i] == reinterpret_cast<uintptr_t>(&live->tensor);
    if (kept) {
      link = &live->older;
    } else {
      *link = live->older;
      free(live->tensor.host_data);
      delete live;
    }
  }
}

}  // namespace hpvm
