// The runtime's own view of tensors, and their lifetimes.
//
// A program holds a `Tensor`, which it may rewrite. A back end gets the tensor's present `Value`, which never
// changes: a tensor that has been rewritten gets a new one. So what is prepared from a value cannot go stale.
#pragma once

#include <tensor_runtime.h>

#include <memory>

#include "fail.h"

namespace hpvm {

struct Shape {
  long n, c, h, w;

  long size() const { return n * c * h * w; }
  long bytes() const { return size() * sizeof(float); }
  long image() const { return c * h * w; }
  long plane() const { return h * w; }
  bool same_shape(Shape other) const { return n == other.n && c == other.c && h == other.h && w == other.w; }
};

// A shape in words, for messages.
struct ShapeText {
  explicit ShapeText(Shape shape);
  char text[96];
};

// What a back end keeps with a value: another layout, or an operation that has yet to run.
struct Form {
  virtual ~Form() = default;
};

// It has numbers on the host, or a form, or both.
class Value : public Shape {
 public:
  Value(Shape shape, size_t id) : Shape(shape), id(id) {}
  Value(const Value &) = delete;
  ~Value();

  // In NCHW order, or null.
  const float *host() const { return host_; }
  // Room for those numbers, for the caller to fill.
  float *make_host();
  // Says that its tensor is gone or has another value, so that only waiting operations keep it.
  void abandon();

  const size_t id;  // Unlike an address, it is never used again.
  std::unique_ptr<Form> form;

 private:
  float *host_ = nullptr;
  long abandoned_ = 0;
};

using Ref = std::shared_ptr<Value>;

// A program's other threads may use `host_data` at any time, which looks for a tensor and may compute its value.
// So this is held wherever the list of tensors or a form is used. A thread may hold it more than once.
struct Lock {
  Lock();
  Lock(const Lock &) = delete;
  ~Lock();
};

Ref make_value(Shape shape);
// How much of the host's memory the abandoned values take.
long abandoned_bytes();
// The numbers on the host, fetched from the back end if need be.
const float *on_host(Value &value);

Tensor *make_tensor(Ref value);
Ref value_of(const void *tensor);

// Tensors are numbered as they are made. `next_serial` is the number that the next one will get.
size_t next_serial();
// Frees the tensors from number `first` on, but for those whose addresses are in `keep`.
void free_since(size_t first, const uintptr_t *keep, size_t keep_count);

}  // namespace hpvm
