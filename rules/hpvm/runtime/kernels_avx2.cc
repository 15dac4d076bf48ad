// The kernels for AVX2 with FMA, which has 16 registers.
#include "kernels.h"

#ifdef __x86_64__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
constexpr int kLanes = 8, kTileRows = 6, kTileVectors = 2;
#include "vector_code.h"
#pragma clang attribute pop

const hpvm::Kernels hpvm::kAvx2Kernels = make_kernels();
#endif
