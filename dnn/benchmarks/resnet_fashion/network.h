// A small residual network for Fashion-MNIST: one plain block, and one depthwise separable block.
#pragma once

#include "../benchmark.h"

// A batch normalization has four parameters. These name them in each of the places that lists them.
#define NORM_INDICES(i) kGamma##i, kBeta##i, kMean##i, kVariance##i
#define NORM_TENSORS(i) TENSOR(gamma_##i), TENSOR(beta_##i), TENSOR(mean_##i), TENSOR(variance_##i)
#define NORM_POINTERS(i) gamma_##i, beta_##i, mean_##i, variance_##i
#define NORM_FILES(i, channels)                                                        \
  {"norm_" #i "_gamma", 1, channels, 1, 1}, {"norm_" #i "_beta", 1, channels, 1, 1},   \
  {"norm_" #i "_mean", 1, channels, 1, 1}, {"norm_" #i "_variance", 1, channels, 1, 1}

enum : unsigned {
  kInput,
  kConv1W, NORM_INDICES(1),
  kConv2W, NORM_INDICES(2),
  kConv3W, NORM_INDICES(3),
  kDepthwiseW, NORM_INDICES(4),
  kConv4W, kConv4B,
  kDenseW, kDenseB,
};

constexpr Parameter kParameters[] = {
    {"conv2d_1_w", 16, 1, 3, 3},    NORM_FILES(1, 16),
    {"conv2d_2_w", 16, 16, 3, 3},   NORM_FILES(2, 16),
    {"conv2d_3_w", 48, 16, 3, 3},   NORM_FILES(3, 48),
    {"depthwise_1_w", 48, 1, 3, 3}, NORM_FILES(4, 48),
    {"conv2d_4_w", 48, 48, 1, 1},   {"conv2d_4_b", 1, 48, 1, 1},
    {"dense_1_w", 1, 1, 432, 10},   {"dense_1_b", 1, 10, 1, 1},
};

void root(TENSOR(input), TENSOR(conv_1_w), NORM_TENSORS(1), TENSOR(conv_2_w), NORM_TENSORS(2),
          TENSOR(conv_3_w), NORM_TENSORS(3), TENSOR(depthwise_w), NORM_TENSORS(4), TENSOR(conv_4_w),
          TENSOR(conv_4_b), TENSOR(dense_w), TENSOR(dense_b)) {
  __hpvm__hint(hpvm::CPU_TARGET);
  __hpvm__attributes(25, input, conv_1_w, NORM_POINTERS(1), conv_2_w, NORM_POINTERS(2), conv_3_w,
                     NORM_POINTERS(3), depthwise_w, NORM_POINTERS(4), conv_4_w, conv_4_b, dense_w, dense_b, 0);

  void *x = node(convolution<1, 1, 1>, kInput, kConv1W);
  x = node(batchnorm<2>, x, NORM_INDICES(1));
  x = node(relu<3>, x);
  x = node(pool_max<4, 2, 2>, x);

  void *branch = node(convolution<5, 1, 1>, x, kConv2W);
  branch = node(batchnorm<6>, branch, NORM_INDICES(2));
  x = node(add<7>, branch, x);
  x = node(relu<8>, x);

  x = node(convolution<9, 1, 2>, x, kConv3W);
  x = node(batchnorm<10>, x, NORM_INDICES(3));
  x = node(relu<11>, x);

  branch = node(depthwise<12, 48>, x, kDepthwiseW);
  branch = node(batchnorm<13>, branch, NORM_INDICES(4));
  branch = node(relu<14>, branch);
  branch = node(convolution<15, 0, 1>, branch, kConv4W);
  branch = node(add<16>, branch, kConv4B);
  x = node(add<17>, branch, x);
  x = node(relu<18>, x);

  x = node(pool_mean<19, 3, 2>, x);
  x = node(mul<20>, x, kDenseW);
  x = node(add<21>, x, kDenseB);
  output(node(softmax<22>, x));
}
