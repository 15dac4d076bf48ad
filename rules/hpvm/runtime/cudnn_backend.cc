// The `cudnn` target on an NVIDIA GPU: each operation is one call of cuDNN, and values stay in the GPU's memory.
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <limits.h>
#include <pybuild/gpu_presence.h>

#include "backend.h"

namespace hpvm::backend {
namespace {

constexpr float kOne = 1, kZero = 0;

void check(cudaError_t status, const char *doing) {
  if (status) fail("CUDA failed in %s: %s", doing, cudaGetErrorString(status));
}

void check(cudnnStatus_t status, const char *doing) {
  if (!status) return;
  char detail[512] = "";
  cudnnGetLastErrorString(detail, sizeof detail);
  fail("cuDNN failed in %s: %s %s", doing, cudnnGetErrorString(status), detail);
}

cudnnHandle_t start() {
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices))
    exit(pybuild_fail_or_skip(pybuild_has_nvidia_gpu(), cudaGetErrorString(status)));
  cudnnHandle_t handle;
  check(cudnnCreate(&handle), "starting");
  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0), "naming the GPU");
  const size_t version = cudnnGetVersion();
  printf("cuDNN %zu.%zu.%zu on %s\n", version / 10000, version / 100 % 100, version % 100, gpu.name);
  return handle;
}

cudnnHandle_t cudnn() {
  static const cudnnHandle_t handle = start();
  return handle;
}

struct Free {
  void operator()(void *memory) const { cudaFree(memory); }
};
using Memory = std::unique_ptr<void, Free>;

Memory allocate(size_t bytes) {
  void *memory = nullptr;
  if (bytes) check(cudaMalloc(&memory, bytes), "allocating memory");
  return Memory(memory);
}

template <class Handle, cudnnStatus_t (*create)(Handle *), cudnnStatus_t (*destroy)(Handle)> class Descriptor {
 public:
  Descriptor() { check(create(&handle_), "making a descriptor"); }
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() { destroy(handle_); }

  operator Handle() const { return handle_; }

 private:
  Handle handle_;
};

struct Layout : Descriptor<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor> {
  explicit Layout(Shape shape, cudnnTensorFormat_t order = CUDNN_TENSOR_NCHW) {
    if (shape.size() > INT_MAX) fail("a tensor of shape %s is too large for cuDNN", ShapeText(shape).text);
    check(cudnnSetTensor4dDescriptor(*this, order, CUDNN_DATA_FLOAT, shape.n, shape.c, shape.h, shape.w),
          "describing a tensor");
  }
};

struct OnGpu : Form {
  Memory numbers;
  // Of a dense layer's weights: the same, with a row for each output.
  Memory transposed;
};

// A value never changes, so it is copied to the GPU once.
OnGpu &on_gpu(Value &value) {
  if (!value.form) {
    auto form = std::make_unique<OnGpu>();
    form->numbers = allocate(value.bytes());
    if (value.host())
      check(cudaMemcpy(form->numbers.get(), value.host(), value.bytes(), cudaMemcpyHostToDevice), "copying a tensor");
    value.form = std::move(form);
  }
  return static_cast<OnGpu &>(*value.form);
}

// Numbers in the GPU's memory, in NCHW order.
struct View : Shape {
  void *data;
};

View view(Value &value) { return {value, on_gpu(value).numbers.get()}; }

void convolve(const char *name, View in, View filters, Window window, long groups, View out) {
  Descriptor<cudnnFilterDescriptor_t, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor> weights;
  check(cudnnSetFilter4dDescriptor(weights, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, filters.n, filters.c, filters.h,
                                   filters.w),
        name);
  Descriptor<cudnnConvolutionDescriptor_t, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor> how;
  check(cudnnSetConvolution2dDescriptor(how, window.pad_h, window.pad_w, window.stride_h, window.stride_w, 1, 1,
                                        CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
        name);
  check(cudnnSetConvolutionGroupCount(how, groups), name);
  // Tensor cores would round the operands to ten bits, and so change accuracies.
  check(cudnnSetConvolutionMathType(how, CUDNN_FMA_MATH), name);

  // Both algorithms sum plain products, in the same order in every run. The second serves every shape.
  const Layout source(in), result(out);
  size_t bytes = 0;
  cudnnConvolutionFwdAlgo_t algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
  auto measure = [&] {
    return cudnnGetConvolutionForwardWorkspaceSize(cudnn(), source, weights, how, result, algorithm, &bytes);
  };
  if (measure() != CUDNN_STATUS_SUCCESS) {
    algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    check(measure(), name);
  }
  const Memory workspace = allocate(bytes);
  check(cudnnConvolutionForward(cudnn(), &kOne, source, in.data, weights, filters.data, how, algorithm,
                                workspace.get(), bytes, &kZero, result, out.data),
        name);
}

// A dense layer is a convolution of one pixel.
void multiply(View in, Value &weights, View out) {
  const long inputs = weights.h, outputs = weights.w;
  OnGpu &form = on_gpu(weights);
  if (!form.transposed) {
    form.transposed = allocate(weights.bytes());
    const Shape matrix = {1, outputs, inputs, 1};
    check(cudnnTransformTensor(cudnn(), &kOne, Layout(matrix, CUDNN_TENSOR_NHWC), form.numbers.get(), &kZero,
                               Layout(matrix), form.transposed.get()),
          "mul");
  }
  const View filters = {{outputs, inputs, 1, 1}, form.transposed.get()};
  convolve("mul", {{in.n, inputs, 1, 1}, in.data}, filters, {1, 1, 0, 0, 1, 1}, 1, out);
}

void add(View in, View addend, View out) {
  Descriptor<cudnnOpTensorDescriptor_t, cudnnCreateOpTensorDescriptor, cudnnDestroyOpTensorDescriptor> sum;
  check(cudnnSetOpTensorDescriptor(sum, CUDNN_OP_TENSOR_ADD, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN), "add");
  check(cudnnOpTensor(cudnn(), sum, &kOne, Layout(in), in.data, &kOne, Layout(addend), addend.data, &kZero,
                      Layout(out), out.data),
        "add");
}

void activate(const char *name, cudnnActivationMode_t mode, View in, View out) {
  Descriptor<cudnnActivationDescriptor_t, cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor> how;
  check(cudnnSetActivationDescriptor(how, mode, CUDNN_PROPAGATE_NAN, 0), name);
  check(cudnnActivationForward(cudnn(), how, &kOne, Layout(in), in.data, &kZero, Layout(out), out.data), name);
}

void softmax(View in, View out) {
  check(cudnnSoftmaxForward(cudnn(), CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, Layout(in), in.data,
                            &kZero, Layout(out), out.data),
        "softmax");
}

void normalize(const Operation &operation, View in, View out) {
  auto with = [&](int index) { return view(*operation.with[index]).data; };
  check(cudnnBatchNormalizationForwardInference(cudnn(), CUDNN_BATCHNORM_SPATIAL, &kOne, &kZero, Layout(in), in.data,
                                                Layout(out), out.data, Layout({1, in.c, 1, 1}), with(0), with(1),
                                                with(2), with(3), operation.epsilon),
        "batchnorm");
}

void pool(const char *name, cudnnPoolingMode_t mode, View in, Window window, View out) {
  Descriptor<cudnnPoolingDescriptor_t, cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor> how;
  check(cudnnSetPooling2dDescriptor(how, mode, CUDNN_PROPAGATE_NAN, window.h, window.w, window.pad_h, window.pad_w,
                                    window.stride_h, window.stride_w),
        name);
  check(cudnnPoolingForward(cudnn(), how, &kOne, Layout(in), in.data, &kZero, Layout(out), out.data), name);
}

}  // namespace

// As in HPVM, this target approximates nothing, so a configuration has no effect on it.
void configure(const char *) {}
void begin_launch() {}
void end_launch() {}

void apply(const Operation &operation, Value &result) {
  // Before any memory is asked for, so that a missing GPU is reported as such.
  cudnn();
  const char *name = kKindNames[int(operation.kind)];
  const View in = view(*operation.in), out = view(result);
  const Window window = operation.window;
  switch (operation.kind) {
    case Kind::conv:
    case Kind::group_conv: return convolve(name, in, view(*operation.with[0]), window, operation.groups, out);
    case Kind::add: return add(in, view(*operation.with[0]), out);
    case Kind::mul: return multiply(in, *operation.with[0], out);
    case Kind::relu: return activate(name, CUDNN_ACTIVATION_RELU, in, out);
    case Kind::tanh: return activate(name, CUDNN_ACTIVATION_TANH, in, out);
    case Kind::softmax: return softmax(in, out);
    case Kind::batchnorm: return normalize(operation, in, out);
    case Kind::pool_max: return pool(name, CUDNN_POOLING_MAX, in, window, out);
    case Kind::pool_mean: return pool(name, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, in, window, out);
  }
}

void fetch(Value &value) {
  const View numbers = view(value);
  check(cudaMemcpy(value.make_host(), numbers.data, value.bytes(), cudaMemcpyDeviceToHost), "fetching a tensor");
}

}  // namespace hpvm::backend
