// The ten tensor operations: each checks its operands, works out the shape of its result, and calls the back end.
#include <hpvm.h>

#include "backend.h"

using namespace hpvm;

namespace {

[[noreturn]] void mismatch(const char *operation, Shape in, const char *role, Shape other) {
  fail("%s: an input of shape %s does not go with %s of shape %s", operation, ShapeText(in).text, role,
       ShapeText(other).text);
}

Tensor *result(const Operation &operation, Shape shape) {
  const Lock lock;
  Ref out = make_value(shape);
  backend::apply(operation, *out);
  return make_tensor(std::move(out));
}

// The shape that comes of sliding a window over the input.
Shape slid(const char *operation, Shape in, long channels, Window window) {
  const long spare_h = in.h + 2 * window.pad_h - window.h, spare_w = in.w + 2 * window.pad_w - window.w;
  if (window.stride_h < 1 || window.stride_w < 1 || window.pad_h < 0 || window.pad_w < 0)
    fail("%s: strides must be positive, and padding not negative", operation);
  if (spare_h < 0 || spare_w < 0)
    fail("%s: a %ldx%ld window does not fit an input of shape %s", operation, window.h, window.w,
         ShapeText(in).text);
  return {in.n, channels, spare_h / window.stride_h + 1, spare_w / window.stride_w + 1};
}

Tensor *pool(Kind kind, void *input, Window window) {
  const char *name = kKindNames[int(kind)];
  const Ref in = value_of(input);
  if (window.pad_h >= window.h || window.pad_w >= window.w)
    fail("%s: the padding must be smaller than the window", name);
  return result({kind, in, {}, window}, slid(name, *in, in->c, window));
}

Tensor *activate(Kind kind, void *input) {
  const Ref in = value_of(input);
  return result({kind, in}, *in);
}

}  // namespace

void *__hpvm__tensor_convolution(void *input, void *weights, int pad_h, int pad_w, int stride_h,
                                 int stride_w) {
  const Ref in = value_of(input), filters = value_of(weights);
  if (filters->c != in->c) mismatch("convolution", *in, "filters", *filters);
  const Window window = {filters->h, filters->w, pad_h, pad_w, stride_h, stride_w};
  return result({Kind::conv, in, {filters}, window}, slid("convolution", *in, filters->n, window));
}

// HPVM cross-correlates whatever the mode is.
void *__hpvm__tensor_group_convolution(void *input, void *weights, int pad_h, int pad_w, int stride_h,
                                       int stride_w, int /*mode*/, int groups) {
  const Ref in = value_of(input), filters = value_of(weights);
  if (groups < 1 || filters->c * groups != in->c || filters->n % groups)
    fail("group_convolution: an input of shape %s and filters of shape %s do not make %d groups",
         ShapeText(*in).text, ShapeText(*filters).text, groups);
  const Window window = {filters->h, filters->w, pad_h, pad_w, stride_h, stride_w};
  return result({Kind::group_conv, in, {filters}, window, groups},
                slid("group_convolution", *in, filters->n, window));
}

void *__hpvm__tensor_add(void *input, void *other) {
  const Ref in = value_of(input), addend = value_of(other);
  auto stretches = [](long from, long to) { return from == to || from == 1; };
  if (!stretches(addend->n, in->n) || !stretches(addend->c, in->c) || !stretches(addend->h, in->h) ||
      !stretches(addend->w, in->w))
    mismatch("add", *in, "an addend", *addend);
  return result({Kind::add, in, {addend}}, *in);
}

void *__hpvm__tensor_mul(void *input, void *matrix) {
  const Ref in = value_of(input), weights = value_of(matrix);
  if (weights->n != 1 || weights->c != 1 || weights->h != in->image()) mismatch("mul", *in, "weights", *weights);
  return result({Kind::mul, in, {weights}}, {in->n, weights->w, 1, 1});
}

void *__hpvm__tensor_batchnorm(void *input, void *gamma, void *beta, void *mean, void *variance,
                               double epsilon) {
  const Ref in = value_of(input);
  auto per_channel = [&](void *tensor, const char *role) {
    Ref values = value_of(tensor);
    if (values->size() != in->c) mismatch("batchnorm", *in, role, *values);
    return values;
  };
  Operation operation = {Kind::batchnorm, in,
                         {per_channel(gamma, "a gamma"), per_channel(beta, "a beta"),
                          per_channel(mean, "a mean"), per_channel(variance, "a variance")}};
  operation.epsilon = epsilon;
  return result(operation, *in);
}

void *__hpvm__tensor_relu(void *input) { return activate(Kind::relu, input); }
void *__hpvm__tensor_tanh(void *input) { return activate(Kind::tanh, input); }
void *__hpvm__tensor_softmax(void *input) { return activate(Kind::softmax, input); }

void *__hpvm__tensor_pool_max(void *input, int h, int w, int pad_h, int pad_w, int stride_h, int stride_w) {
  return pool(Kind::pool_max, input, {h, w, pad_h, pad_w, stride_h, stride_w});
}

void *__hpvm__tensor_pool_mean(void *input, int h, int w, int pad_h, int pad_w, int stride_h, int stride_w) {
  return pool(Kind::pool_mean, input, {h, w, pad_h, pad_w, stride_h, stride_w});
}
