// A LeNet for Fashion-MNIST: two convolutions and two dense layers.
#pragma once

#include "../benchmark.h"

enum : unsigned { kInput, kConv1W, kConv1B, kConv2W, kConv2B, kDense1W, kDense1B, kDense2W, kDense2B };

constexpr Parameter kParameters[] = {
    {"conv2d_1_w", 16, 1, 5, 5},  {"conv2d_1_b", 1, 16, 1, 1},
    {"conv2d_2_w", 32, 16, 5, 5}, {"conv2d_2_b", 1, 32, 1, 1},
    {"dense_1_w", 1, 1, 800, 96}, {"dense_1_b", 1, 96, 1, 1},
    {"dense_2_w", 1, 1, 96, 10},  {"dense_2_b", 1, 10, 1, 1},
};

void root(TENSOR(input), TENSOR(conv_1_w), TENSOR(conv_1_b), TENSOR(conv_2_w), TENSOR(conv_2_b),
          TENSOR(dense_1_w), TENSOR(dense_1_b), TENSOR(dense_2_w), TENSOR(dense_2_b)) {
  __hpvm__hint(hpvm::CPU_TARGET);
  __hpvm__attributes(9, input, conv_1_w, conv_1_b, conv_2_w, conv_2_b, dense_1_w, dense_1_b, dense_2_w,
                     dense_2_b, 0);

  void *x = node(convolution<1, 2, 1>, kInput, kConv1W);
  x = node(add<2>, x, kConv1B);
  x = node(hyperbolic_tangent<3>, x);
  x = node(pool_max<4, 2, 2>, x);

  x = node(convolution<5, 0, 1>, x, kConv2W);
  x = node(add<6>, x, kConv2B);
  x = node(hyperbolic_tangent<7>, x);
  x = node(pool_max<8, 2, 2>, x);

  x = node(mul<9>, x, kDense1W);
  x = node(add<10>, x, kDense1B);
  x = node(hyperbolic_tangent<11>, x);

  x = node(mul<12>, x, kDense2W);
  x = node(add<13>, x, kDense2B);
  output(node(softmax<14>, x));
}
