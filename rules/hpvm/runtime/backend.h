// What each back end implements. It sees only values, which never change, and their shapes have been checked.
#pragma once

#include "tensor.h"

namespace hpvm {

enum class Kind { conv, group_conv, add, mul, relu, tanh, softmax, batchnorm, pool_max, pool_mean };

// As in tuner files, in the order of `Kind`.
constexpr const char *kKindNames[] = {"conv", "group_conv", "add",       "mul",      "relu",
                                      "tanh", "softmax",    "batchnorm", "pool_max", "pool_mean"};

// Where a filter or a pool looks. Padding counts towards neither a maximum nor a mean.
struct Window {
  long h, w, pad_h, pad_w, stride_h, stride_w;
};

struct Operation {
  Kind kind;
  Ref in;
  // conv, group_conv: the filters, of shape F x C/groups x h x w, which are not flipped.
  // add: the addend, each of whose sizes is that of `in`, or 1.
  // mul: the weights, of shape 1 x 1 x CHW x F.
  // batchnorm: gamma, beta, the mean and the variance, each of C numbers in any shape.
  Ref with[4] = {};
  Window window = {};
  long groups = 1;
  float epsilon = 0;
};

namespace backend {

// From `__hpvm__init`, where the file is null for `cudnn`, and again if the program names another file.
void configure(const char *conf_file);
// Operations may also come outside a launch. Its results are fetched before it ends.
void begin_launch();
void end_launch();

// Makes `out` the result: fills its `make_host()`, or gives it a `form`. To compute it later, copy `operation`,
// which keeps the operands alive. Softmax is over the channels.
void apply(const Operation &operation, Value &out);
// Fills `make_host()` of a value that has only a form.
void fetch(Value &value);

}  // namespace backend
}  // namespace hpvm
