// What the algorithms share, in the precision that mathF.h or mathD.h chose.
#pragma once

#include "helpers.h"
#include "irif.h"
#include "oclc.h"
#include "ocml.h"

#define MATH(name) TYPED(__ocml_##name)
#define HELPER(name) TYPED(__helper_##name)
#define IRIF(name) TYPED(__irif_##name)

#define FMA IRIF(fma)
#define FABS IRIF(fabs)
#define COPYSIGN IRIF(copysign)

#define TO_BITS(x) __builtin_astype(x, real_bits)
#define FROM_BITS(x) __builtin_astype((real_bits)(x), real)

#define REAL_INFINITY ((real)__builtin_inff())
#define REAL_NAN ((real)__builtin_nanf(""))

// These fold to false when the kernel is linked with oclc_finite_only_on.
#define IS_NAN(x) (!__oclc_finite_only_opt && (x) != (x))
#define IS_INFINITE(x) (!__oclc_finite_only_opt && FABS(x) == REAL_INFINITY)

// 2^n, for an n that gives a normal number.
static inline real power_of_two(int n) { return FROM_BITS((real_bits)(n + EXPONENT_BIAS) << MANTISSA_BITS); }

static inline real horner(real x, __constant real *coefficients, int count) {
    real sum = coefficients[count - 1];
#pragma unroll
    for (int i = count - 2; i >= 0; --i)
        sum = FMA(sum, x, coefficients[i]);
    return sum;
}

// The coefficients start with the constant term.
#define POLYNOMIAL(x, coefficients) horner(x, coefficients, sizeof(coefficients) / sizeof(real))
