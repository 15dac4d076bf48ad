// What an ML compiler emits for a convolution that it leaves to a library: unpack, then call out.
#include <jit_packed.h>

#include "runtime.h"

void conv2d(const jit_value* args, int32_t count) {
  if (count != 3) __builtin_trap();
  const jit_buffer *input = args[0].buffer, *weights = args[1].buffer, *output = args[2].buffer;
  conv2d_shape shape = {
      .batch = input->shape[0],
      .in_channels = input->shape[1],
      .height = input->shape[2],
      .width = input->shape[3],
      .out_channels = weights->shape[0],
      .kernel_height = weights->shape[2],
      .kernel_width = weights->shape[3],
      .stride = 2,
      .padding = 1,
  };
  onednn_conv2d(&shape, input->memory, weights->memory, output->memory);
}
