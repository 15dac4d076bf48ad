#include "mathF.h"

#include "hyperbolic.inc"
