// The ten tensor operations: each checks its operands, makes its result, and has the backend fill it.
#include <hpvm.h>

#include "backend.h"

using namespace hpvm;

namespace {

[[noreturn]] void mismatch(const char *operation, Shape in, const char *role, Shape other) {
  fail("%s: an input of shape %s does not go with %s of shape %s", operation, ShapeText(in).text, role,
       ShapeText(other).text);
}

// The result of sliding a window over the input.
Tensor *allocate_slid(const char *operation, Shape in, long channels, Window window) {
  const long spare_h = in.h + 2 * window.pad_h - window.h, spare_w = in.w + 2 * window.pad_w - window.w;
  if (window.stride_h < 1 || window.stride_w < 1 || window.pad_h < 0 || window.pad_w < 0)
    fail("%s: strides must be positive, and padding not negative", operation);
  if (spare_h < 0 || spare_w < 0)
    fail("%s: a %ldx%ld window does not fit an input of shape %s", operation, window.h, window.w,
         ShapeText(in).text);
  return allocate({in.n, channels, spare_h / window.stride_h + 1, spare_w / window.stride_w + 1});
}

Tensor *pool(const char *operation, void (*kernel)(View, Window, View), View in, Window window) {
  if (window.pad_h >= window.h || window.pad_w >= window.w)
    fail("%s: the padding must be smaller than the window", operation);
  Tensor *out = allocate_slid(operation, in, in.c, window);
  kernel(in, window, view(out));
  return out;
}

Tensor *same_shape(void (*kernel)(View, View), View in) {
  Tensor *out = allocate(in);
  kernel(in, view(out));
  return out;
}

}  // namespace

void *__hpvm__tensor_convolution(void *input, void *weights, int pad_h, int pad_w, int stride_h,
                                 int stride_w) {
  const View in = view(input), filters = view(weights);
  if (filters.c != in.c) mismatch("convolution", in, "filters", filters);
  const Window window = {filters.h, filters.w, pad_h, pad_w, stride_h, stride_w};
  Tensor *out = allocate_slid("convolution", in, filters.n, window);
  backend::convolution(in, filters, window, view(out));
  return out;
}

// HPVM cross-correlates whatever the mode is.
void *__hpvm__tensor_group_convolution(void *input, void *weights, int pad_h, int pad_w, int stride_h,
                                       int stride_w, int /*mode*/, int groups) {
  const View in = view(input), filters = view(weights);
  if (groups < 1 || filters.c * groups != in.c || filters.n % groups)
    fail("group_convolution: an input of shape %s and filters of shape %s do not make %d groups",
         ShapeText(in).text, ShapeText(filters).text, groups);
  const Window window = {filters.h, filters.w, pad_h, pad_w, stride_h, stride_w};
  Tensor *out = allocate_slid("group_convolution", in, filters.n, window);
  backend::group_convolution(in, filters, window, groups, view(out));
  return out;
}

void *__hpvm__tensor_add(void *input, void *other) {
  const View in = view(input), addend = view(other);
  auto stretches = [](long from, long to) { return from == to || from == 1; };
  if (!stretches(addend.n, in.n) || !stretches(addend.c, in.c) || !stretches(addend.h, in.h) ||
      !stretches(addend.w, in.w))
    mismatch("add", in, "an addend", addend);
  Tensor *out = allocate(in);
  backend::add(in, addend, view(out));
  return out;
}

void *__hpvm__tensor_mul(void *input, void *matrix) {
  const View in = view(input), weights = view(matrix);
  if (weights.n != 1 || weights.c != 1 || weights.h != in.c * in.plane()) mismatch("mul", in, "weights", weights);
  Tensor *out = allocate({in.n, weights.w, 1, 1});
  backend::mul(in, weights, view(out));
  return out;
}

void *__hpvm__tensor_batchnorm(void *input, void *gamma, void *beta, void *mean, void *variance,
                               double epsilon) {
  const View in = view(input);
  auto per_channel = [&](void *tensor, const char *role) {
    const View values = view(tensor);
    if (values.size() != in.c) mismatch("batchnorm", in, role, values);
    return values;
  };
  const Normalization by = {per_channel(gamma, "a gamma"), per_channel(beta, "a beta"),
                            per_channel(mean, "a mean"), per_channel(variance, "a variance"), float(epsilon)};
  Tensor *out = allocate(in);
  backend::batchnorm(in, by, view(out));
  return out;
}

void *__hpvm__tensor_relu(void *input) { return same_shape(backend::relu, view(input)); }
void *__hpvm__tensor_tanh(void *input) { return same_shape(backend::tanh, view(input)); }
void *__hpvm__tensor_softmax(void *input) { return same_shape(backend::softmax, view(input)); }

void *__hpvm__tensor_pool_max(void *input, int h, int w, int pad_h, int pad_w, int stride_h, int stride_w) {
  return pool("pool_max", backend::pool_max, view(input), {h, w, pad_h, pad_w, stride_h, stride_w});
}

void *__hpvm__tensor_pool_mean(void *input, int h, int w, int pad_h, int pad_w, int stride_h, int stride_w) {
  return pool("pool_mean", backend::pool_mean, view(input), {h, w, pad_h, pad_w, stride_h, stride_w});
}
