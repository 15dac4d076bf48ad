// The math functions that are an instruction or a few, and the common and geometric functions.
#include "overloads.h"

#define SCALAR_OPERANDS(T, N, ...)                                                                 \
  BUILTIN T##N fmin(T##N x, T y) { return fmin(x, (T##N)y); }                                      \
  BUILTIN T##N fmax(T##N x, T y) { return fmax(x, (T##N)y); }                                      \
  BUILTIN T##N mix(T##N x, T##N y, T share) { return mix(x, y, (T##N)share); }                     \
  BUILTIN T##N step(T edge, T##N x) { return step((T##N)edge, x); }                                \
  BUILTIN T##N smoothstep(T from, T to, T##N x) { return smoothstep((T##N)from, (T##N)to, x); }

// F is the suffix that C's functions have for T.
#define ELEMENTWISE(T, F)                                                                          \
  UNARY(T, fabs, __builtin_fabs##F(x))                                                             \
  UNARY(T, floor, __builtin_floor##F(x))                                                           \
  UNARY(T, ceil, __builtin_ceil##F(x))                                                             \
  UNARY(T, trunc, __builtin_trunc##F(x))                                                           \
  UNARY(T, rint, __builtin_rint##F(x))                                                             \
  UNARY(T, sqrt, __builtin_sqrt##F(x))                                                             \
  UNARY(T, rsqrt, 1 / sqrt(x))                                                                     \
  BINARY(T, copysign, __builtin_copysign##F(x, y))                                                 \
  UNARY(T, round, trunc(x) + copysign((T)(fabs(x - trunc(x)) >= (T)0.5), x))                       \
  BINARY(T, fmin, __builtin_fmin##F(x, y))                                                         \
  BINARY(T, fmax, __builtin_fmax##F(x, y))                                                         \
  BINARY(T, minmag, fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))                    \
  BINARY(T, maxmag, fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))                    \
  BINARY(T, fdim, x <= y ? 0 : x - y)                                                              \
  TERNARY(T, fma, __builtin_fma##F(x, y, z))                                                       \
  TERNARY(T, mad, fma(x, y, z))                                                                    \
  BINARY(T, min, fmin(x, y))                                                                       \
  BINARY(T, max, fmax(x, y))                                                                       \
  TERNARY(T, clamp, fmin(fmax(x, y), z))                                                           \
  TERNARY(T, mix, fma(y - x, z, x))                                                                \
  BINARY(T, step, y < x ? 0 : 1)                                                                   \
  BUILTIN T smoothstep(T from, T to, T x) {                                                        \
    T t = clamp((x - from) / (to - from), (T)0, (T)1);                                             \
    return t * t * (3 - 2 * t);                                                                    \
  }                                                                                                \
  LANES_3(T, smoothstep, T, T, T)                                                                  \
  UNARY(T, sign, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0)                                          \
  UNARY(T, degrees, x * (T)(180 / M_PI))                                                           \
  UNARY(T, radians, x * (T)(M_PI / 180))                                                           \
  EACH_VECTOR(SCALAR_BOUNDS, T)                                                                    \
  EACH_VECTOR(SCALAR_OPERANDS, T)

ELEMENTWISE(float, f)
ELEMENTWISE(double, )

// The chip's approximations, whose accuracy OpenCL leaves open.
UNARY(float, native_sin, __nvvm_sin_approx_f(x))
UNARY(float, native_cos, __nvvm_cos_approx_f(x))
UNARY(float, native_exp2, __nvvm_ex2_approx_f(x))
UNARY(float, native_log2, __nvvm_lg2_approx_f(x))
UNARY(float, native_sqrt, __nvvm_sqrt_approx_f(x))
UNARY(float, native_rsqrt, __nvvm_rsqrt_approx_f(x))
BINARY(float, native_divide, __nvvm_div_approx_f(x, y))
UNARY(float, native_recip, native_divide(1.0f, x))
UNARY(float, native_tan, native_divide(native_sin(x), native_cos(x)))
UNARY(float, native_exp, native_exp2(x * M_LOG2E_F))
UNARY(float, native_exp10, native_exp2(x * (float)(M_LN10 / M_LN2)))
UNARY(float, native_log, native_log2(x) * M_LN2_F)
UNARY(float, native_log10, native_log2(x) * (float)(M_LN2 / M_LN10))
BINARY(float, native_powr, native_exp2(y * native_log2(x)))

UNARY(float, half_sqrt, native_sqrt(x))
UNARY(float, half_rsqrt, native_rsqrt(x))
UNARY(float, half_recip, 1 / x)
BINARY(float, half_divide, x / y)

// Where the squares would overflow or vanish, a vector is first scaled by a power of two, BIG or its inverse.
#define LENGTHS(T, N, SMALLEST, BIG)                                                               \
  static BUILTIN T scale_for(T##N x) {                                                             \
    return dot(x, x) < SMALLEST ? BIG : dot(x, x) == INFINITY ? 1 / BIG : 1;                       \
  }                                                                                                \
  BUILTIN T length(T##N x) {                                                                       \
    T scale = scale_for(x);                                                                        \
    return sqrt(dot(x * scale, x * scale)) / scale;                                                \
  }                                                                                                \
  BUILTIN T distance(T##N x, T##N y) { return length(x - y); }                                     \
  BUILTIN T##N normalize(T##N x) {                                                                 \
    x *= scale_for(x);                                                                             \
    if (dot(x, x) == INFINITY) x = copysign(fabs(x) == INFINITY ? (T##N)1 : (T##N)0, x);           \
    return dot(x, x) == 0 ? x : x / sqrt(dot(x, x));                                               \
  }

#define GEOMETRIC(T, SMALLEST, BIG)                                                                \
  BUILTIN T dot(T x, T y) { return x * y; }                                                        \
  BUILTIN T dot(T##2 x, T##2 y) { return fma(x.y, y.y, x.x * y.x); }                               \
  BUILTIN T dot(T##3 x, T##3 y) { return fma(x.z, y.z, dot(x.xy, y.xy)); }                         \
  BUILTIN T dot(T##4 x, T##4 y) { return fma(x.w, y.w, dot(x.xyz, y.xyz)); }                       \
  BUILTIN T##3 cross(T##3 x, T##3 y) { return x.yzx * y.zxy - x.zxy * y.yzx; }                     \
  BUILTIN T##4 cross(T##4 x, T##4 y) { return (T##4)(cross(x.xyz, y.xyz), 0); }                    \
  LENGTHS(T, , SMALLEST, BIG) LENGTHS(T, 2, SMALLEST, BIG)                                         \
  LENGTHS(T, 3, SMALLEST, BIG) LENGTHS(T, 4, SMALLEST, BIG)

GEOMETRIC(float, 0x1p-100f, 0x1p+100f)
GEOMETRIC(double, 0x1p-900, 0x1p+700)

#define FAST(T)                                                                                    \
  BUILTIN float fast_length(T x) { return half_sqrt(dot(x, x)); }                                  \
  BUILTIN float fast_distance(T x, T y) { return fast_length(x - y); }                             \
  BUILTIN T fast_normalize(T x) { return dot(x, x) == 0 ? x : x * half_rsqrt(dot(x, x)); }

FAST(float) FAST(float2) FAST(float3) FAST(float4)
