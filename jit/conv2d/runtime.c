#include "runtime.h"

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                \
  do {                                                             \
    dnnl_status_t status = (call);                                 \
    if (status != dnnl_success) {                                  \
      fprintf(stderr, "%s gave the status %d\n", #call, status); \
      abort();                                                     \
    }                                                              \
  } while (0)

enum { INPUT, WEIGHTS, OUTPUT, TENSORS };

void onednn_conv2d(const conv2d_shape* shape, const float* input, const float* weights, float* output) {
  const int roles[TENSORS] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
  void* const data[TENSORS] = {(void*)input, (void*)weights, output};
  const dnnl_dims_t extents[TENSORS] = {
      {shape->batch, shape->in_channels, shape->height, shape->width},
      {shape->out_channels, shape->in_channels, shape->kernel_height, shape->kernel_width},
      {shape->batch, shape->out_channels, conv2d_extent(shape, shape->height, shape->kernel_height),
       conv2d_extent(shape, shape->width, shape->kernel_width)},
  };
  const dnnl_dims_t strides = {shape->stride, shape->stride};
  const dnnl_dims_t padding = {shape->padding, shape->padding};

  dnnl_engine_t engine;
  dnnl_stream_t stream;
  CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
  CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));

  dnnl_memory_desc_t layouts[TENSORS];
  dnnl_exec_arg_t tensors[TENSORS];
  for (int i = 0; i < TENSORS; ++i) {
    tensors[i].arg = roles[i];
    CHECK(dnnl_memory_desc_create_with_tag(&layouts[i], 4, extents[i], dnnl_f32, dnnl_abcd));
    CHECK(dnnl_memory_create(&tensors[i].memory, layouts[i], engine, data[i]));
  }

  dnnl_primitive_desc_t description;
  dnnl_primitive_t convolution;
  CHECK(dnnl_convolution_forward_primitive_desc_create(
      &description, engine, dnnl_forward_inference, dnnl_convolution_direct, layouts[INPUT], layouts[WEIGHTS],
      /*bias=*/NULL, layouts[OUTPUT], strides, /*dilations=*/NULL, padding, padding, /*attributes=*/NULL));
  CHECK(dnnl_primitive_create(&convolution, description));
  CHECK(dnnl_primitive_execute(convolution, stream, TENSORS, tensors));
  CHECK(dnnl_stream_wait(stream));

  dnnl_primitive_destroy(convolution);
  dnnl_primitive_desc_destroy(description);
  for (int i = 0; i < TENSORS; ++i) {
    dnnl_memory_destroy(tensors[i].memory);
    dnnl_memory_desc_destroy(layouts[i]);
  }
  dnnl_stream_destroy(stream);
  dnnl_engine_destroy(engine);
}
