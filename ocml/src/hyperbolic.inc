// From here on exp(-x) is lost beside exp(x).
#define ONE_SIDED (MANTISSA_BITS / 2)

// exp(x) / 2, also where exp(x) alone would overflow.
static real halved_exp(real x) {
    if (x < EXPONENT_BIAS * LN2)
        return REAL(0.5) * MATH(exp)(x);
    real root = MATH(exp)(REAL(0.5) * x);
    return REAL(0.5) * root * root;
}

real MATH(sinh)(real x) {
    if (FABS(x) > ONE_SIDED)
        return COPYSIGN(halved_exp(FABS(x)), x);
    real t = MATH(expm1)(FABS(x));
    return COPYSIGN(REAL(0.5) * (t + t / (t + 1)), x);
}

real MATH(cosh)(real x) {
    real larger = halved_exp(FABS(x));
    return larger + REAL(0.25) / larger;
}

real MATH(tanh)(real x) {
    if (FABS(x) > ONE_SIDED)
        return COPYSIGN(1, x);
    real t = MATH(expm1)(2 * FABS(x));
    return COPYSIGN(t / (t + 2), x);
}
