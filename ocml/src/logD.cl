#include "mathD.h"

// (atanh(s) - s) / s^3, in s^2
static __constant real log_series[] = {
    1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21,
    1.0 / 23,
};

#include "log.inc"
