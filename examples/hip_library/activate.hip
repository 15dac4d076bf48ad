#include <hip/hip_runtime.h>

#include "activate.h"

// From the workspace's device library. expf and threadIdx come from ROCm's.
extern "C" __device__ float softsign(float x);

extern "C" __global__ void activate_kernel(float* values, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] = softsign(expf(values[index]));
}

hipError_t activate(float* values, int count, hipStream_t stream) {
  activate_kernel<<<(count + 255) / 256, 256, 0, stream>>>(values, count);
  return hipGetLastError();
}
