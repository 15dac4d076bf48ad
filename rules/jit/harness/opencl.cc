// The OpenCL built-ins that a kernel can call on the host, under the names that clang gives them.
// Every work-group has one work-item, so barriers have nothing to wait for.
#include "opencl.h"

WorkItem work_item = {1, {1, 1, 1}, {0, 0, 0}};

#pragma GCC visibility push(default)

unsigned get_work_dim() { return work_item.dimensions; }
size_t get_global_size(unsigned axis) { return axis < 3 ? work_item.size[axis] : 1; }
size_t get_global_id(unsigned axis) { return axis < 3 ? work_item.id[axis] : 0; }
size_t get_global_offset(unsigned) { return 0; }
size_t get_num_groups(unsigned axis) { return get_global_size(axis); }
size_t get_group_id(unsigned axis) { return get_global_id(axis); }
size_t get_local_size(unsigned) { return 1; }
size_t get_local_id(unsigned) { return 0; }
void barrier(unsigned) {}
void work_group_barrier(unsigned) {}
void mem_fence(unsigned) {}

#define UNARY(name)                                       \
  float name(float x) { return __builtin_##name##f(x); } \
  double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                  \
  float name(float x, float y) { return __builtin_##name##f(x, y); } \
  double name(double x, double y) { return __builtin_##name(x, y); }
#define REAL(T)                                 \
  T mad(T x, T y, T z) { return x * y + z; }    \
  T rsqrt(T x) { return 1 / sqrt(x); }          \
  int isnan(T x) { return __builtin_isnan(x); } \
  int isinf(T x) { return __builtin_isinf(x); } \
  int isfinite(T x) { return __builtin_isfinite(x); }
#define ORDERED(T)                          \
  T min(T x, T y) { return y < x ? y : x; } \
  T max(T x, T y) { return x < y ? y : x; } \
  T clamp(T x, T low, T high) { return min(max(x, low), high); }

// clang-format off
UNARY(acos) UNARY(asin) UNARY(atan) UNARY(cbrt) UNARY(ceil) UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(exp)
UNARY(exp2) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(rint)
UNARY(round) UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(pow)
REAL(float) REAL(double)
ORDERED(int) ORDERED(unsigned) ORDERED(long) ORDERED(unsigned long) ORDERED(float) ORDERED(double)
// clang-format on

float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
float ldexp(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
double ldexp(double x, int exponent) { return __builtin_ldexp(x, exponent); }

#pragma GCC visibility pop
