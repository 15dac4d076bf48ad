real MATH(atan)(real x) {
    // atan(|x|) = turn * pi/2 + atan(t), with |t| <= tan(pi/8).
    real t = FABS(x), turn = 0;
    if (t > REAL(2.414213562373095)) {
        t = -1 / t;
        turn = 1;
    } else if (t > REAL(0.414213562373095)) {
        t = (t - 1) / (t + 1);
        turn = REAL(0.5);
    }
    real small = FMA(t * t * t, POLYNOMIAL(t * t, atan_series), t);
    return COPYSIGN(FMA(turn, HALF_PI, FMA(turn, HALF_PI_REST, small)), x);
}
