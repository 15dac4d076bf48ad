#include "activate.h"

extern "C" __device__ float softsign(float x);

extern "C" __global__ void activate_kernel(float* values, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] = softsign(values[index]);
}

const char* activate(std::vector<float>& values) {
  size_t bytes = values.size() * sizeof(float);
  float* on_device = nullptr;
  cudaError_t status = cudaMalloc(&on_device, bytes);
  if (!status) status = cudaMemcpy(on_device, values.data(), bytes, cudaMemcpyHostToDevice);
  if (!status) {
    activate_kernel<<<(values.size() + 255) / 256, 256>>>(on_device, values.size());
    status = cudaGetLastError();
  }
  if (!status) status = cudaMemcpy(values.data(), on_device, bytes, cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  return status ? cudaGetErrorString(status) : nullptr;
}
