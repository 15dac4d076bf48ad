// Each function writes its argument as 2^exponent * m, with m between sqrt(1/2) and sqrt(2).

typedef struct {
    real exponent;
    real log_m;
} Split;

static Split split(real x) {
    if (x == 0)
        return (Split){0, -REAL_INFINITY};
    if (x < 0)
        return (Split){0, REAL_NAN};
    if (IS_NAN(x) || IS_INFINITE(x))
        return (Split){0, x};
    int exponent = HELPER(exponent)(x);
    real m = HELPER(scale)(x, -exponent);
    if (m > REAL(1.4142135623730951)) {
        m *= REAL(0.5);
        ++exponent;
    }
    // log(1 + f) = 2 atanh(s), arranged so that the leading term is f, which is exact.
    real f = m - 1;
    real s = f / (2 + f);
    real z = s * s;
    return (Split){exponent, FMA(-s, FMA(-2 * z, POLYNOMIAL(z, log_series), f), f)};
}

real MATH(log)(real x) {
    Split parts = split(x);
    return FMA(parts.exponent, LN2, FMA(parts.exponent, LN2_REST, parts.log_m));
}

real MATH(log2)(real x) {
    Split parts = split(x);
    return FMA(parts.log_m, LOG2_E, parts.exponent);
}

real MATH(log10)(real x) {
    Split parts = split(x);
    return FMA(parts.exponent, LOG10_2, FMA(parts.exponent, LOG10_2_REST, parts.log_m * LOG10_E));
}

real MATH(log1p)(real x) {
    real sum = 1 + x;
    if (sum == 1)
        return x;
    if (sum == 0 || IS_INFINITE(x))
        return MATH(log)(sum);
    Split parts = split(sum);
    real lost = (x - (sum - 1)) / sum;
    return FMA(parts.exponent, LN2, parts.log_m + FMA(parts.exponent, LN2_REST, lost));
}
