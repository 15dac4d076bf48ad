#include <cuda_runtime_api.h>
#include <pybuild/gpu_presence.h>
#include <stdio.h>

#include "activate.h"

int main() {
  int devices = 0;
  if (cudaError_t status = cudaGetDeviceCount(&devices))
    return pybuild_fail_or_skip(pybuild_has_nvidia_gpu(), cudaGetErrorString(status));
  std::vector<float> values{-3, 0, 1};
  if (const char* error = activate(values)) {
    puts(error);
    return 1;
  }
  printf("%g %g %g\n", values[0], values[1], values[2]);
  return values == std::vector<float>{-0.75, 0, 0.5} ? 0 : 1;
}
