#pragma once

#include <hip/hip_runtime_api.h>

// Starts to replace each of the values, which are on the device, by the softsign of its exponential.
hipError_t activate(float* values, int count, hipStream_t stream);
