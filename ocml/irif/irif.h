// LLVM's intrinsics, under names that OpenCL C can call. irif.ll defines them.
#pragma once

#define IRIF_DECLARE(type, suffix)                                    \
    __attribute__((const)) type __irif_fabs_##suffix(type);           \
    __attribute__((const)) type __irif_floor_##suffix(type);          \
    __attribute__((const)) type __irif_ceil_##suffix(type);           \
    __attribute__((const)) type __irif_trunc_##suffix(type);          \
    __attribute__((const)) type __irif_rint_##suffix(type);           \
    __attribute__((const)) type __irif_sqrt_##suffix(type);           \
    __attribute__((const)) type __irif_copysign_##suffix(type, type); \
    __attribute__((const)) type __irif_fma_##suffix(type, type, type)

IRIF_DECLARE(float, f32);
IRIF_DECLARE(double, f64);
