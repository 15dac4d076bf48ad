// The kernels for AVX-512, which has 32 registers.
#include "kernels.h"

#ifdef __x86_64__
#pragma clang attribute push(__attribute__((target("avx512f"))), apply_to = function)
constexpr int kLanes = 16, kTileRows = 8, kTileVectors = 3;
#include "vector_code.h"
#pragma clang attribute pop

const hpvm::Kernels hpvm::kAvx512Kernels = make_kernels();
#endif
