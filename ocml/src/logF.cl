#include "mathF.h"

// (atanh(s) - s) / s^3, in s^2
static __constant real log_series[] = {
    1.0f / 3, 1.0f / 5, 1.0f / 7, 1.0f / 9, 1.0f / 11,
};

#include "log.inc"
