#include "mathD.h"

#include "exponent.inc"
