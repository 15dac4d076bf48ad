// The math functions that CUDA's libdevice has, under OpenCL's names.
#include "overloads.h"

// F is the suffix that libdevice's functions have for T.
#define SAME_1(T, F, NAME) T __nv_##NAME##F(T); UNARY(T, NAME, __nv_##NAME##F(x))
#define SAME_2(T, F, NAME) T __nv_##NAME##F(T, T); BINARY(T, NAME, __nv_##NAME##F(x, y))

// A function with a second result, of the type OUT. VALUE is the first, and sets `other`.
#define TWO_RESULTS(T, NAME, OUT, VALUE, SPACE)                                                    \
  BUILTIN T NAME(T x, SPACE OUT *out) {                                                            \
    OUT other;                                                                                     \
    T result = VALUE;                                                                              \
    *out = other;                                                                                  \
    return result;                                                                                 \
  }
#define TWO_RESULTS_IN_LANES(T, NAME, OUT, N, SPACE)                                               \
  BUILTIN T##N NAME(T##N x, SPACE OUT##N *out) {                                                   \
    OUT##N others;                                                                                 \
    _Pragma("unroll") for (int lane = 0; lane < N; lane++) {                                       \
      OUT other;                                                                                   \
      x[lane] = NAME(x[lane], &other);                                                             \
      others[lane] = other;                                                                        \
    }                                                                                              \
    *out = others;                                                                                 \
    return x;                                                                                      \
  }
#define TWO_RESULTS_OF(T, NAME, OUT, N, ...) EACH_SPACE(TWO_RESULTS_IN_LANES, T, NAME, OUT, N)
#define WITH_POINTER(T, NAME, OUT, VALUE)                                                          \
  EACH_SPACE(TWO_RESULTS, T, NAME, OUT, VALUE) EACH_VECTOR(TWO_RESULTS_OF, T, NAME, OUT)

#define SCALAR_EXPONENT(T, N, ...) BUILTIN T##N ldexp(T##N x, int n) { return ldexp(x, (int##N)n); }

#define MATH(T, F, BELOW_ONE)                                                                      \
  SAME_1(T, F, acos) SAME_1(T, F, acosh) SAME_1(T, F, asin) SAME_1(T, F, asinh)                    \
  SAME_1(T, F, atan) SAME_1(T, F, atanh) SAME_1(T, F, cbrt) SAME_1(T, F, cos)                      \
  SAME_1(T, F, cosh) SAME_1(T, F, cospi) SAME_1(T, F, erf) SAME_1(T, F, erfc)                      \
  SAME_1(T, F, exp) SAME_1(T, F, exp10) SAME_1(T, F, exp2) SAME_1(T, F, expm1)                     \
  SAME_1(T, F, lgamma) SAME_1(T, F, log) SAME_1(T, F, log10) SAME_1(T, F, log1p)                   \
  SAME_1(T, F, log2) SAME_1(T, F, logb) SAME_1(T, F, sin) SAME_1(T, F, sinh)                       \
  SAME_1(T, F, sinpi) SAME_1(T, F, tan) SAME_1(T, F, tanh) SAME_1(T, F, tgamma)                    \
  SAME_2(T, F, atan2) SAME_2(T, F, fmod) SAME_2(T, F, hypot) SAME_2(T, F, nextafter)               \
  SAME_2(T, F, pow) SAME_2(T, F, remainder)                                                        \
  UNARY(T, acospi, acos(x) / (T)M_PI)                                                              \
  UNARY(T, asinpi, asin(x) / (T)M_PI)                                                              \
  UNARY(T, atanpi, atan(x) / (T)M_PI)                                                              \
  BINARY(T, atan2pi, atan2(x, y) / (T)M_PI)                                                        \
  /* Unlike pow, it has no value for 0 to the 0, for infinity to the 0, or for 1 to infinity. */   \
  BINARY(T, powr, !(x >= 0) || y != y || (y == 0 && (x == 0 || x == INFINITY)) ||                  \
                          (x == 1 && __builtin_isinf(y))                                           \
                      ? NAN : pow(__builtin_fabs##F(x), y))                                        \
  T __nv_ldexp##F(T, int), __nv_frexp##F(T, int *), __nv_modf##F(T, T *);                          \
  BUILTIN T ldexp(T x, int n) { return __nv_ldexp##F(x, n); }                                      \
  LANES_2(T, ldexp, T, int)                                                                        \
  EACH_VECTOR(SCALAR_EXPONENT, T)                                                                  \
  BUILTIN T pown(T x, int n) { return pow((double)x, (double)n); } /* No float holds every int. */ \
  LANES_2(T, pown, T, int)                                                                         \
  WITH_POINTER(T, frexp, int, __nv_frexp##F(x, &other))                                            \
  WITH_POINTER(T, modf, T, __nv_modf##F(x, &other))                                                \
  WITH_POINTER(T, sincos, T, (other = cos(x), sin(x)))                                             \
  WITH_POINTER(T, fract, T, (other = __builtin_floor##F(x),                                        \
                             x != x || x == 0 ? x : __builtin_isinf(x) ? __builtin_copysign##F(0, x) \
                                                  : __builtin_fmin##F(x - other, BELOW_ONE)))

MATH(double, , 0x1.fffffffffffffp-1)
MATH(float, f, 0x1.fffffep-1f)

UNARY(float, half_cos, cos(x))
UNARY(float, half_exp, exp(x))
UNARY(float, half_exp10, exp10(x))
UNARY(float, half_exp2, exp2(x))
UNARY(float, half_log, log(x))
UNARY(float, half_log10, log10(x))
UNARY(float, half_log2, log2(x))
UNARY(float, half_sin, sin(x))
UNARY(float, half_tan, tan(x))
BINARY(float, half_powr, powr(x, y))
