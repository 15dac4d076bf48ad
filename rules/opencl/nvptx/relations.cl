// The relational functions. OpenCL's operators already give 1 for true in a scalar, and -1 in a vector.
#include "overloads.h"

// T is made of ELEMENT, and R is what comparing two of T gives. BITS has T's size, and a sign.
#define COMPARISONS(T, R, BITS, ELEMENT, SMALLEST)                                                 \
  BUILTIN T fabs(T);                                                                               \
  BUILTIN R isequal(T x, T y) { return x == y; }                                                   \
  BUILTIN R isnotequal(T x, T y) { return x != y; }                                                \
  BUILTIN R isgreater(T x, T y) { return x > y; }                                                  \
  BUILTIN R isgreaterequal(T x, T y) { return x >= y; }                                            \
  BUILTIN R isless(T x, T y) { return x < y; }                                                     \
  BUILTIN R islessequal(T x, T y) { return x <= y; }                                               \
  BUILTIN R islessgreater(T x, T y) { return x < y || x > y; }                                     \
  BUILTIN R isordered(T x, T y) { return x == x && y == y; }                                       \
  BUILTIN R isunordered(T x, T y) { return x != x || y != y; }                                     \
  BUILTIN R isnan(T x) { return x != x; }                                                          \
  BUILTIN R isinf(T x) { return fabs(x) == (ELEMENT)INFINITY; }                                    \
  BUILTIN R isfinite(T x) { return fabs(x) < (ELEMENT)INFINITY; }                                  \
  BUILTIN R isnormal(T x) { return isfinite(x) && fabs(x) >= SMALLEST; }                           \
  BUILTIN R signbit(T x) { return as_##BITS(x) < 0; }

#define VECTOR_COMPARISONS(T, BITS, SMALLEST, N, ...) COMPARISONS(T##N, BITS##N, BITS##N, T, SMALLEST)

COMPARISONS(float, int, int, float, FLT_MIN)
COMPARISONS(double, int, long, double, DBL_MIN)
EACH_VECTOR(VECTOR_COMPARISONS, float, int, FLT_MIN)
EACH_VECTOR(VECTOR_COMPARISONS, double, long, DBL_MIN)

#define CHOICES(T, BITS, N)                                                                        \
  BUILTIN T##N select(T##N x, T##N y, BITS##N takes_y) { return takes_y ? y : x; }                 \
  BUILTIN T##N select(T##N x, T##N y, u##BITS##N takes_y) { return as_##BITS##N(takes_y) ? y : x; } \
  BUILTIN T##N bitselect(T##N x, T##N y, T##N takes_y) {                                           \
    BITS##N mask = as_##BITS##N(takes_y), bits = (as_##BITS##N(x) & ~mask) | (as_##BITS##N(y) & mask); \
    return as_##T##N(bits);                                                                        \
  }

#define ANY_AND_ALL(T, N, FIRST, REST)                                                             \
  BUILTIN int any(T##N x) { return any(x.FIRST) | any(x.REST); }                                   \
  BUILTIN int all(T##N x) { return all(x.FIRST) & all(x.REST); }

#define SIGNED(T)                                                                                  \
  BUILTIN int any(T x) { return x < 0; }                                                           \
  BUILTIN int all(T x) { return x < 0; }                                                           \
  EACH_VECTOR(ANY_AND_ALL, T)                                                                      \
  EACH_WIDTH(CHOICES, T, T)                                                                        \
  EACH_WIDTH(CHOICES, u##T, T)

SIGNED(char) SIGNED(short) SIGNED(int) SIGNED(long)
EACH_WIDTH(CHOICES, float, int)
EACH_WIDTH(CHOICES, double, long)
