// vloadN and vstoreN, whose address need only suit one element.
#include "overloads.h"

#define LOAD(T, N, SPACE)                                                                          \
  BUILTIN T##N vload##N(size_t offset, const SPACE T *p) {                                         \
    T##N x;                                                                                        \
    _Pragma("unroll") for (int lane = 0; lane < N; lane++) x[lane] = p[offset * N + lane];         \
    return x;                                                                                      \
  }

#define STORE(T, N, SPACE)                                                                         \
  BUILTIN void vstore##N(T##N x, size_t offset, SPACE T *p) {                                      \
    _Pragma("unroll") for (int lane = 0; lane < N; lane++) p[offset * N + lane] = x[lane];         \
  }

#define BOTH(T, N, ...) EACH_SPACE(LOAD, T, N) LOAD(T, N, constant) EACH_SPACE(STORE, T, N)

EACH_VECTOR(BOTH, char) EACH_VECTOR(BOTH, uchar) EACH_VECTOR(BOTH, short) EACH_VECTOR(BOTH, ushort)
EACH_VECTOR(BOTH, int) EACH_VECTOR(BOTH, uint) EACH_VECTOR(BOTH, long) EACH_VECTOR(BOTH, ulong)
EACH_VECTOR(BOTH, float) EACH_VECTOR(BOTH, double)
