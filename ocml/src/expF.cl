#include "mathF.h"

// (exp(r) - 1 - r) / r^2
static __constant real exp_series[] = {
    1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120, 1.0f / 720, 1.0f / 5040, 1.0f / 40320,
};

#include "exp.inc"
