#include "mathF.h"

#include "basic.inc"
