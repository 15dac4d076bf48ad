real HELPER(scale)(real x, int n) {
    // 2^n itself may be out of range.
    return x * power_of_two(n / 2) * power_of_two(n - n / 2);
}

static int stored_exponent(real x) { return (int)(TO_BITS(FABS(x)) >> MANTISSA_BITS) - EXPONENT_BIAS; }

int HELPER(exponent)(real x) {
    // oclc_daz_opt_on promises that no float is subnormal. Doubles always may be.
    bool flushed = __oclc_daz_opt && sizeof(real) == sizeof(float);
    if (!flushed && stored_exponent(x) == -EXPONENT_BIAS)
        return stored_exponent(x * power_of_two(MANTISSA_BITS)) - MANTISSA_BITS;
    return stored_exponent(x);
}
