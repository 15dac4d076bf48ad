real MATH(sqrt)(real x) { return IRIF(sqrt)(x); }
real MATH(rsqrt)(real x) { return 1 / IRIF(sqrt)(x); }

real MATH(cbrt)(real x) {
    if (x == 0 || IS_NAN(x) || IS_INFINITE(x))
        return x;
    int third = HELPER(exponent)(x) / 3;
    real reduced = HELPER(scale)(FABS(x), -3 * third);
    real root = MATH(exp2)(MATH(log2)(reduced) / 3);
    // One step of Newton's method removes the error of that estimate.
    real square = root * root;
    root -= FMA(square, root, -reduced) / (3 * square);
    return COPYSIGN(root * power_of_two(third), x);
}

real MATH(hypot)(real x, real y) {
    if (IS_INFINITE(x) || IS_INFINITE(y))
        return REAL_INFINITY;
    if (x == 0 || y == 0 || IS_NAN(x) || IS_NAN(y))
        return FABS(x) + FABS(y);
    // Scaling the larger to about 1 keeps the squares in range.
    int exponent = HELPER(exponent)(FABS(x) > FABS(y) ? x : y);
    x = HELPER(scale)(x, -exponent);
    y = HELPER(scale)(y, -exponent);
    return HELPER(scale)(IRIF(sqrt)(FMA(x, x, y * y)), exponent);
}
