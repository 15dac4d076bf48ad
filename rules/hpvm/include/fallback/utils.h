// For programs that have no graph, and call one operation after another from `main`. They are what torch2hpvm
// writes for its target `tensor`. Any other header of this name on the include path wins.
#pragma once

#include <hpvm.h>
#include <tensorUtils.h>

static inline void llvm_hpvm_initTensorRt(int /*device*/) { __hpvm__init(); }
inline void llvm_hpvm_cleanupTensorRt() {}
inline void dumpFinalAccuracy(float percentage) { hpvm::write_final_accuracy(percentage); }

inline void *tensorConvolution(void *input, void *filters, int pad_h, int pad_w, int stride_h, int stride_w,
                               int mode, int groups) {
  if (groups <= 1) return __hpvm__tensor_convolution(input, filters, pad_h, pad_w, stride_h, stride_w);
  return __hpvm__tensor_group_convolution(input, filters, pad_h, pad_w, stride_h, stride_w, mode, groups);
}

inline void *tensorPooling(void *input, int is_mean, int h, int w, int pad_h, int pad_w, int stride_h, int stride_w) {
  return (is_mean ? __hpvm__tensor_pool_mean : __hpvm__tensor_pool_max)(input, h, w, pad_h, pad_w, stride_h, stride_w);
}

constexpr auto tensorAdd = __hpvm__tensor_add;
constexpr auto tensorBatchNorm = __hpvm__tensor_batchnorm;
constexpr auto tensorGemmGPU = __hpvm__tensor_mul;
constexpr auto tensorRelu = __hpvm__tensor_relu;
constexpr auto tensorSoftmax = __hpvm__tensor_softmax;
constexpr auto tensorTanh = __hpvm__tensor_tanh;
