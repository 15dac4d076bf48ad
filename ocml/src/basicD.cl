#include "mathD.h"

#include "basic.inc"
