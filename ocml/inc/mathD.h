// Makes the generic algorithms (*.inc) double precision.
#pragma once

typedef double real;
typedef ulong real_bits;

#define REAL(x) x
#define TYPED(name) name##_f64
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023

// Each constant is rounded to nearest; _REST is what that rounding lost.
#define LN2 0x1.62e42fefa39efp-1
#define LN2_REST 0x1.abc9e3b39803fp-56
#define LN10 0x1.26bb1bbb55516p+1
#define LOG2_E 0x1.71547652b82fep+0
#define LOG2_10 0x1.a934f0979a371p+1
#define LOG10_2 0x1.34413509f79ffp-2
#define LOG10_2_REST (-0x1.9dc1da994fd21p-59)
#define LOG10_E 0x1.bcb7b1526e50ep-2
#define HALF_PI 0x1.921fb54442d18p+0
#define HALF_PI_REST 0x1.1a62633145c07p-54
#define HALF_PI_REST2 (-0x1.f1976b7ed8fbcp-110)
#define TWO_OVER_PI 0x1.45f306dc9c883p-1

#include "generic.h"
