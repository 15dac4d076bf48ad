#include "mathF.h"

// (sin(r) - r) / r^3, in r^2
static __constant real sin_series[] = {
    -1.0f / 6, 1.0f / 120, -1.0f / 5040, 1.0f / 362880,
};

// (cos(r) - 1) / r^2, in r^2
static __constant real cos_series[] = {
    -1.0f / 2, 1.0f / 24, -1.0f / 720, 1.0f / 40320, -1.0f / 3628800,
};

// Up to here, three terms of pi/2 are enough to reduce an angle.
#define SMALL_ANGLE 0x1p13f

#include "trig.inc"
