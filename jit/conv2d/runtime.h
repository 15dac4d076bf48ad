// The native function that generated code calls for a convolution.
#pragma once

#include <stdint.h>

typedef struct {
  int32_t batch, in_channels, height, width;
  int32_t out_channels, kernel_height, kernel_width;
  int32_t stride, padding;
} conv2d_shape;

static inline int32_t conv2d_extent(const conv2d_shape* shape, int32_t input, int32_t kernel) {
  return (input + 2 * shape->padding - kernel) / shape->stride + 1;
}

// Input and output are NCHW, and the weights OIHW. Aborts if oneDNN fails.
void onednn_conv2d(const conv2d_shape* shape, const float* input, const float* weights, float* output);
