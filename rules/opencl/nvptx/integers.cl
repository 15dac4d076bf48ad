// The integer functions.
#include "overloads.h"

#define BITS(T) (8 * (int)sizeof(T))

// U is T without a sign, and WIDE holds the product of any two of T.
#define INTEGER(T, U, WIDE, LEAST, MOST)                                                           \
  BUILTIN U abs(T x) { return x > 0 ? (U)x : -(U)x; }                                              \
  LANES_1(U, abs, T)                                                                               \
  BUILTIN U abs_diff(T x, T y) { return x > y ? (U)x - (U)y : (U)y - (U)x; }                       \
  LANES_2(U, abs_diff, T, T)                                                                       \
  BINARY(T, min, y < x ? y : x)                                                                    \
  BINARY(T, max, x < y ? y : x)                                                                    \
  TERNARY(T, clamp, min(max(x, y), z))                                                             \
  EACH_VECTOR(SCALAR_BOUNDS, T)                                                                    \
  BUILTIN T add_sat(T x, T y) { return __builtin_add_overflow(x, y, &x) ? (y > 0 ? MOST : LEAST) : x; } \
  LANES_2(T, add_sat, T, T)                                                                        \
  BUILTIN T sub_sat(T x, T y) { return __builtin_sub_overflow(x, y, &x) ? (y > 0 ? LEAST : MOST) : x; } \
  LANES_2(T, sub_sat, T, T)                                                                        \
  BINARY(T, hadd, (x >> 1) + (y >> 1) + (x & y & 1))                                               \
  BINARY(T, rhadd, (x >> 1) + (y >> 1) + ((x | y) & 1))                                            \
  BINARY(T, mul_hi, (WIDE)x * y >> BITS(T))                                                        \
  TERNARY(T, mad_hi, (U)mul_hi(x, y) + (U)z)                                                       \
  BUILTIN T mad_sat(T x, T y, T z) {                                                               \
    WIDE exact = (WIDE)x * y + z;                                                                  \
    return exact > MOST ? MOST : exact < LEAST ? LEAST : exact;                                    \
  }                                                                                                \
  LANES_3(T, mad_sat, T, T, T)                                                                     \
  BINARY(T, rotate, (ulong)(U)x << ((U)y & (BITS(T) - 1)) | (ulong)(U)x >> (-(U)y & (BITS(T) - 1)))

// Those of 32 bits and fewer are counted in a uint. L is the suffix of C's functions for the type IN.
#define COUNTS(T, U, IN, L)                                                                        \
  UNARY(T, popcount, __builtin_popcount##L((U)x))                                                  \
  UNARY(T, clz, x ? __builtin_clz##L((U)x) - (BITS(IN) - BITS(T)) : BITS(T))                       \
  UNARY(T, ctz, x ? __builtin_ctz##L((U)x) : BITS(T))

#define UPSAMPLE(R, UNSIGNED_R, T, U)                                                              \
  BUILTIN R upsample(T high, U low) { return (UNSIGNED_R)high << BITS(T) | low; }                  \
  LANES_2(R, upsample, T, U)

INTEGER(char, uchar, int, CHAR_MIN, CHAR_MAX)
INTEGER(uchar, uchar, uint, 0, UCHAR_MAX)
INTEGER(short, ushort, int, SHRT_MIN, SHRT_MAX)
INTEGER(ushort, ushort, uint, 0, USHRT_MAX)
INTEGER(int, uint, long, INT_MIN, INT_MAX)
INTEGER(uint, uint, ulong, 0, UINT_MAX)
INTEGER(long, ulong, __int128, LONG_MIN, LONG_MAX)
INTEGER(ulong, ulong, unsigned __int128, 0, ULONG_MAX)

COUNTS(char, uchar, uint, ) COUNTS(uchar, uchar, uint, )
COUNTS(short, ushort, uint, ) COUNTS(ushort, ushort, uint, )
COUNTS(int, uint, uint, ) COUNTS(uint, uint, uint, )
COUNTS(long, ulong, ulong, l) COUNTS(ulong, ulong, ulong, l)

UPSAMPLE(short, ushort, char, uchar) UPSAMPLE(ushort, ushort, uchar, uchar)
UPSAMPLE(int, uint, short, ushort) UPSAMPLE(uint, uint, ushort, ushort)
UPSAMPLE(long, ulong, int, uint) UPSAMPLE(ulong, ulong, uint, uint)

// The chip multiplies 32 bits at least as quickly as 24.
BINARY(int, mul24, (uint)x * y)
BINARY(uint, mul24, x * y)
TERNARY(int, mad24, (uint)x * y + z)
TERNARY(uint, mad24, x * y + z)
