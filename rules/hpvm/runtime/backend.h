// What each target implements. Shapes have been checked, and `out` arrives filled with zeros.
#pragma once

#include "tensor.h"

namespace hpvm {

// Where a filter or a pool looks.
struct Window {
  long h, w, pad_h, pad_w, stride_h, stride_w;
};

struct Normalization {
  View gamma, beta, mean, variance;
  float epsilon;
};

namespace backend {

void configure(const char *conf_file);
void begin_launch();
void end_launch();

void convolution(View in, View filters, Window window, View out);
void group_convolution(View in, View filters, Window window, long groups, View out);
void add(View in, View addend, View out);
void mul(View in, View weights, View out);
void relu(View in, View out);
void tanh(View in, View out);
void softmax(View in, View out);
void batchnorm(View in, const Normalization &by, View out);
void pool_max(View in, Window window, View out);
void pool_mean(View in, Window window, View out);

}  // namespace backend
}  // namespace hpvm
