#include "mathF.h"

#include "exponent.inc"
