#include "mathD.h"

#include "hyperbolic.inc"
