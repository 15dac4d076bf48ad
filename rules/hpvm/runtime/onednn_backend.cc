// The `cudnn` target: every operation is one primitive of oneDNN, which stands where cuDNN would.
#include <dnnl.h>
#include <dnnl_debug.h>

#include <initializer_list>

#include "backend.h"

namespace hpvm::backend {
namespace {

constexpr dnnl_dims_t kNoDilation = {};

void check(dnnl_status_t status, const char *what) {
  if (status != dnnl_success) fail("oneDNN failed in %s: %s", what, dnnl_status2str(status));
}

struct Device {
  Device() {
    check(dnnl_engine_create(&engine, dnnl_cpu, 0), "creating an engine");
    check(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags), "creating a stream");
  }

  dnnl_engine_t engine;
  dnnl_stream_t stream;
};

const Device &cpu() {
  static const Device device;
  return device;
}

// A tensor's own data, described to oneDNN as a dense array.
class Memory {
 public:
  Memory(float *data, std::initializer_list<dnnl_dim_t> sizes) {
    dnnl_dims_t dims = {};
    int rank = 0;
    for (dnnl_dim_t size : sizes) dims[rank++] = size;
    check(dnnl_memory_desc_create_with_strides(&layout, rank, dims, dnnl_f32, nullptr), "describing a tensor");
    check(dnnl_memory_create(&handle, layout, cpu().engine, data), "wrapping a tensor");
  }
  explicit Memory(View tensor) : Memory(tensor.data, {tensor.n, tensor.c, tensor.h, tensor.w}) {}
  Memory(const Memory &) = delete;
  ~Memory() {
    dnnl_memory_destroy(handle);
    dnnl_memory_desc_destroy(layout);
  }

  dnnl_memory_desc_t layout;
  dnnl_memory_t handle;
};

// oneDNN caches primitives, so the same one is cheap to create for the next batch.
void execute(const char *operation, dnnl_status_t described, dnnl_primitive_desc_t &description,
             std::initializer_list<dnnl_exec_arg_t> arguments) {
  check(described, operation);
  dnnl_primitive_t primitive;
  check(dnnl_primitive_create(&primitive, description), operation);
  check(dnnl_primitive_execute(primitive, cpu().stream, arguments.size(), arguments.begin()), operation);
  check(dnnl_stream_wait(cpu().stream), operation);
  dnnl_primitive_destroy(primitive);
  dnnl_primitive_desc_destroy(description);
}

void convolve(View in, const Memory &weights, Window window, View out) {
  const Memory source(in), result(out);
  const dnnl_dims_t strides = {window.stride_h, window.stride_w}, padding = {window.pad_h, window.pad_w};
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_convolution_forward_primitive_desc_create(
      &description, cpu().engine, dnnl_forward_inference, dnnl_convolution_direct, source.layout,
      weights.layout, nullptr, result.layout, strides, kNoDilation, padding, padding, nullptr);
  execute("convolution", status, description,
          {{DNNL_ARG_SRC, source.handle}, {DNNL_ARG_WEIGHTS, weights.handle}, {DNNL_ARG_DST, result.handle}});
}

void activate(const char *operation, dnnl_alg_kind_t algorithm, View in, View out) {
  const Memory source(in), result(out);
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_eltwise_forward_primitive_desc_create(
      &description, cpu().engine, dnnl_forward_inference, algorithm, source.layout, result.layout, 0, 0, nullptr);
  execute(operation, status, description, {{DNNL_ARG_SRC, source.handle}, {DNNL_ARG_DST, result.handle}});
}

void pool(const char *operation, dnnl_alg_kind_t algorithm, View in, Window window, View out) {
  const Memory source(in), result(out);
  const dnnl_dims_t strides = {window.stride_h, window.stride_w}, padding = {window.pad_h, window.pad_w};
  const dnnl_dims_t kernel = {window.h, window.w};
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_pooling_forward_primitive_desc_create(
      &description, cpu().engine, dnnl_forward_inference, algorithm, source.layout, result.layout, strides,
      kernel, kNoDilation, padding, padding, nullptr);
  execute(operation, status, description, {{DNNL_ARG_SRC, source.handle}, {DNNL_ARG_DST, result.handle}});
}

}  // namespace

// As in HPVM, this target approximates nothing, so a configuration has no effect on it.
void configure(const char *) {}
void begin_launch() {}
void end_launch() {}

void convolution(View in, View filters, Window window, View out) { convolve(in, Memory(filters), window, out); }

void group_convolution(View in, View filters, Window window, long groups, View out) {
  convolve(in, Memory(filters.data, {groups, filters.n / groups, filters.c, filters.h, filters.w}), window, out);
}

void add(View in, View addend, View out) {
  const Memory left(in), right(addend), result(out);
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_binary_primitive_desc_create(
      &description, cpu().engine, dnnl_binary_add, left.layout, right.layout, result.layout, nullptr);
  execute("add", status, description,
          {{DNNL_ARG_SRC_0, left.handle}, {DNNL_ARG_SRC_1, right.handle}, {DNNL_ARG_DST, result.handle}});
}

void mul(View in, View weights, View out) {
  const Memory left(in.data, {in.n, weights.h}), right(weights.data, {weights.h, weights.w});
  const Memory result(out.data, {in.n, weights.w});
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_matmul_primitive_desc_create(
      &description, cpu().engine, left.layout, right.layout, nullptr, result.layout, nullptr);
  execute("mul", status, description,
          {{DNNL_ARG_SRC, left.handle}, {DNNL_ARG_WEIGHTS, right.handle}, {DNNL_ARG_DST, result.handle}});
}

void relu(View in, View out) { activate("relu", dnnl_eltwise_relu, in, out); }
void tanh(View in, View out) { activate("tanh", dnnl_eltwise_tanh, in, out); }

void softmax(View in, View out) {
  const Memory source(in), result(out);
  const int channel_axis = 1;
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_softmax_forward_primitive_desc_create(
      &description, cpu().engine, dnnl_forward_inference, dnnl_softmax_accurate, source.layout,
      result.layout, channel_axis, nullptr);
  execute("softmax", status, description, {{DNNL_ARG_SRC, source.handle}, {DNNL_ARG_DST, result.handle}});
}

void batchnorm(View in, const Normalization &by, View out) {
  const Memory source(in), result(out), gamma(by.gamma.data, {in.c}), beta(by.beta.data, {in.c});
  const Memory mean(by.mean.data, {in.c}), variance(by.variance.data, {in.c});
  dnnl_primitive_desc_t description;
  const dnnl_status_t status = dnnl_batch_normalization_forward_primitive_desc_create(
      &description, cpu().engine, dnnl_forward_inference, source.layout, result.layout, by.epsilon,
      dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift, nullptr);
  execute("batchnorm", status, description,
          {{DNNL_ARG_SRC, source.handle},
           {DNNL_ARG_SCALE, gamma.handle},
           {DNNL_ARG_SHIFT, beta.handle},
           {DNNL_ARG_MEAN, mean.handle},
           {DNNL_ARG_VARIANCE, variance.handle},
           {DNNL_ARG_DST, result.handle}});
}

void pool_max(View in, Window window, View out) { pool("pool_max", dnnl_pooling_max, in, window, out); }

void pool_mean(View in, Window window, View out) {
  pool("pool_mean", dnnl_pooling_avg_exclude_padding, in, window, out);
}

}  // namespace hpvm::backend
