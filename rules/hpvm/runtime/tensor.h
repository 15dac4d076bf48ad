// The runtime's own view of tensors, and their lifetimes.
#pragma once

#include <tensor_runtime.h>

namespace hpvm {

[[noreturn]] [[gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

struct Shape {
  long n, c, h, w;

  long size() const { return n * c * h * w; }
  long plane() const { return h * w; }
};

struct View : Shape {
  float *data;
};

// A shape in words, for messages.
struct ShapeText {
  explicit ShapeText(Shape shape);
  char text[96];
};

View view(const void *tensor);
Tensor *allocate(Shape shape);

// Tensors are numbered as they are made. `next_serial` is the number that the next one will get.
size_t next_serial();
// Frees the tensors from number `first` on, but for those whose addresses are in `keep`.
void free_since(size_t first, const uintptr_t *keep, size_t keep_count);

}  // namespace hpvm
