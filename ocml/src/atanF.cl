#include "mathF.h"

// (atan(t) - t) / t^3, in t^2
static __constant real atan_series[] = {
    -1.0f / 3, 1.0f / 5, -1.0f / 7, 1.0f / 9, -1.0f / 11, 1.0f / 13, -1.0f / 15, 1.0f / 17,
};

#include "atan.inc"
