#include "mathD.h"

// (sin(r) - r) / r^3, in r^2
static __constant real sin_series[] = {
    -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800,
    -1.0 / 1307674368000, 1.0 / 355687428096000,
};

// (cos(r) - 1) / r^2, in r^2
static __constant real cos_series[] = {
    -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200,
    1.0 / 20922789888000,
};

// Up to here, three terms of pi/2 are enough to reduce an angle.
#define SMALL_ANGLE 0x1p24

#include "trig.inc"
