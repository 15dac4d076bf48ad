#include "mathF.h"

#include "root.inc"
