// convert_T. A float that is made an integer can be rounded in any way; all else, only in the default one.
#include "overloads.h"

#define LANES(TO, SUFFIX, FROM, N, FIRST_N, FIRST, REST_N, REST)                                   \
  BUILTIN TO##N convert_##TO##N##SUFFIX(FROM##N x) {                                               \
    return (TO##N)(convert_##TO##FIRST_N##SUFFIX(x.FIRST), convert_##TO##REST_N##SUFFIX(x.REST));  \
  }

#define CONVERSION(TO, SUFFIX, FROM, VALUE)                                                        \
  BUILTIN TO convert_##TO##SUFFIX(FROM x) { return VALUE; }                                        \
  LANES(TO, SUFFIX, FROM, 2, , lo, , hi) LANES(TO, SUFFIX, FROM, 3, 2, s01, , s2)                  \
  LANES(TO, SUFFIX, FROM, 4, 2, lo, 2, hi) LANES(TO, SUFFIX, FROM, 8, 4, lo, 4, hi)                \
  LANES(TO, SUFFIX, FROM, 16, 8, lo, 8, hi)

#define FROM_INTEGER(TO, LEAST, MOST, FROM)                                                        \
  CONVERSION(TO, , FROM, x)                                                                        \
  CONVERSION(TO, _sat, FROM, x < 0 ? ((long)x < LEAST ? LEAST : (TO)x) : (ulong)x > MOST ? MOST : (TO)x)

#define ROUNDED(TO, FROM, MODE, ROUND)                                                             \
  CONVERSION(TO, MODE, FROM, ROUND(x))                                                             \
  CONVERSION(TO, _sat##MODE, FROM, convert_##TO##_sat(ROUND(x)))

// As a float, MOST may be rounded up. So it too is out of range. F is the suffix that C's functions have for FROM.
#define FROM_FLOAT(TO, LEAST, MOST, FROM, F)                                                       \
  CONVERSION(TO, , FROM, x)                                                                        \
  CONVERSION(TO, _sat, FROM, x != x ? 0 : x <= (FROM)LEAST ? LEAST : x >= (FROM)MOST ? MOST : (TO)x) \
  ROUNDED(TO, FROM, _rte, __builtin_rint##F) ROUNDED(TO, FROM, _rtz, )                             \
  ROUNDED(TO, FROM, _rtp, __builtin_ceil##F) ROUNDED(TO, FROM, _rtn, __builtin_floor##F)

#define EACH_INTEGER(F, ...)                                                                       \
  F(__VA_ARGS__, char) F(__VA_ARGS__, uchar) F(__VA_ARGS__, short) F(__VA_ARGS__, ushort)          \
  F(__VA_ARGS__, int) F(__VA_ARGS__, uint) F(__VA_ARGS__, long) F(__VA_ARGS__, ulong)

#define TO_INTEGER(...)                                                                            \
  EACH_INTEGER(FROM_INTEGER, __VA_ARGS__) FROM_FLOAT(__VA_ARGS__, float, f) FROM_FLOAT(__VA_ARGS__, double, )

TO_INTEGER(char, CHAR_MIN, CHAR_MAX)
TO_INTEGER(uchar, 0, UCHAR_MAX)
TO_INTEGER(short, SHRT_MIN, SHRT_MAX)
TO_INTEGER(ushort, 0, USHRT_MAX)
TO_INTEGER(int, INT_MIN, INT_MAX)
TO_INTEGER(uint, 0, UINT_MAX)
TO_INTEGER(long, LONG_MIN, LONG_MAX)
TO_INTEGER(ulong, 0, ULONG_MAX)

#define TO_NEAREST(TO, FROM) CONVERSION(TO, , FROM, x) CONVERSION(TO, _rte, FROM, x)
#define TO_FLOAT(TO) EACH_INTEGER(TO_NEAREST, TO) TO_NEAREST(TO, float) TO_NEAREST(TO, double)

TO_FLOAT(float)
TO_FLOAT(double)
