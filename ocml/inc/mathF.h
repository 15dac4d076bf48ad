// Makes the generic algorithms (*.inc) single precision.
#pragma once

typedef float real;
typedef uint real_bits;

#define REAL(x) x##f
#define TYPED(name) name##_f32
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127

// Each constant is rounded to nearest; _REST is what that rounding lost.
#define LN2 0x1.62e43p-1f
#define LN2_REST (-0x1.05c61p-29f)
#define LN10 0x1.26bb1cp+1f
#define LOG2_E 0x1.715476p+0f
#define LOG2_10 0x1.a934fp+1f
#define LOG10_2 0x1.344136p-2f
#define LOG10_2_REST (-0x1.ec10cp-27f)
#define LOG10_E 0x1.bcb7b2p-2f
#define HALF_PI 0x1.921fb6p+0f
#define HALF_PI_REST (-0x1.777a5cp-25f)
#define HALF_PI_REST2 (-0x1.ee59dap-50f)
#define TWO_OVER_PI 0x1.45f306p-1f

#include "generic.h"
