// The vector code of the `tensor` target. It works on pixels whose channels lie side by side.
#pragma once

namespace hpvm {

// A convolution or a dense layer: the product of a matrix of patches, which is never built, with the filters.
// Only kept positions and kept taps are listed, so both approximations really do less arithmetic.
struct Product {
  struct Position {
    long patch, result;  // Where they start, in the input and in the output.
  };

  const Position *positions;
  long position_count;
  const int *taps;  // From the start of a patch.
  long depth;
  // In panels of `Kernels::panel` filters: for each panel and each tap, its filters' weights side by side.
  // The last panel is only as wide as the vectors that it needs.
  const float *weights;
  long filters;
};

// Windows over the images of a chunk.
struct Pooling {
  long images, channels, in_h, in_w, out_h, out_w;
  long h, w, pad_h, pad_w, stride_h, stride_w;
};

// `out` may be `in` wherever the two have one shape.
struct Kernels {
  long lanes, panel;

  void (*multiply)(const Product &product, const float *in, float *out);
  // Each filter has a channel of its own, and the weights are one panel of them all.
  void (*multiply_depthwise)(const Product &product, const float *in, float *out);
  void (*pool_max)(const Pooling &pooling, const float *in, float *out);
  void (*pool_mean)(const Pooling &pooling, const float *in, float *out);

  // These take `rows` of `length` numbers, and other operands of one row.
  void (*add)(const float *in, const float *addend, float *out, long rows, long length);
  void (*normalize)(const float *in, const float *mean, const float *scale, const float *shift, float *out,
                    long rows, long length);

  void (*mean_of_two)(const float *in, const float *other, float *out, long count);
  void (*relu)(const float *in, float *out, long count);
  void (*tanh)(const float *in, float *out, long count);
  void (*round_to_half)(const float *in, float *out, long count);
};

extern const Kernels kBaselineKernels, kAvx2Kernels, kAvx512Kernels;

// The widest that this processor can run, and that HPVM_MAX_CPU_ISA allows.
const Kernels &kernels();

}  // namespace hpvm
