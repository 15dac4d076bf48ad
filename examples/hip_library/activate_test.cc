#include "activate.h"

#include <math.h>
#include <pybuild/gpu_presence.h>
#include <stdio.h>

int main() {
  int devices = 0;
  if (hipError_t status = hipGetDeviceCount(&devices))
    return pybuild_fail_or_skip(pybuild_has_amd_gpu(), hipGetErrorString(status));
  float value = 0;
  void* on_device;
  bool failed = hipMalloc(&on_device, sizeof value) ||
                hipMemcpy(on_device, &value, sizeof value, hipMemcpyHostToDevice) ||
                activate(static_cast<float*>(on_device), 1, nullptr) ||
                hipMemcpy(&value, on_device, sizeof value, hipMemcpyDeviceToHost);
  printf("%g\n", value);
  return failed || !(fabsf(value - 0.5f) < 1e-6f);
}
