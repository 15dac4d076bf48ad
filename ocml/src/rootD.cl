#include "mathD.h"

#include "root.inc"
