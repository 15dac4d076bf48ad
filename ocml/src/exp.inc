// Each function writes its result as 2^n * exp(r), with n whole and |r| <= ln(2) / 2.

// Past 2^LIMIT and 2^-LIMIT, every result is infinite or zero.
#define LIMIT ((real)(EXPONENT_BIAS + MANTISSA_BITS + 2))

static real clamp_to(real x, real limit) { return x > limit ? limit : x < -limit ? -limit : x; }

static real expm1_reduced(real r) { return FMA(r * r, POLYNOMIAL(r, exp_series), r); }

static real rebuild(real n, real r) { return HELPER(scale)(1 + expm1_reduced(r), (int)n); }

real MATH(exp)(real x) {
    if (IS_NAN(x))
        return x;
    x = clamp_to(x, LIMIT * LN2);
    real n = IRIF(rint)(x * LOG2_E);
    return rebuild(n, FMA(-n, LN2_REST, FMA(-n, LN2, x)));
}

real MATH(exp2)(real x) {
    if (IS_NAN(x))
        return x;
    x = clamp_to(x, LIMIT);
    real n = IRIF(rint)(x);
    return rebuild(n, (x - n) * LN2);
}

real MATH(exp10)(real x) {
    if (IS_NAN(x))
        return x;
    x = clamp_to(x, LIMIT * LOG10_2);
    real n = IRIF(rint)(x * LOG2_10);
    return rebuild(n, FMA(-n, LOG10_2_REST, FMA(-n, LOG10_2, x)) * LN10);
}

real MATH(expm1)(real x) {
    if (x == 0 || IS_NAN(x))
        return x;
    if (FABS(x) > MANTISSA_BITS)
        return MATH(exp)(x) - 1;
    real n = IRIF(rint)(x * LOG2_E);
    real power = power_of_two((int)n);
    return FMA(power, expm1_reduced(FMA(-n, LN2_REST, FMA(-n, LN2, x))), power - 1);
}
