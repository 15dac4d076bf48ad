// The settings under which the library promises its error bounds.
#include "oclc.h"

__constant bool __oclc_finite_only_opt = false;
__constant bool __oclc_unsafe_math_opt = false;
__constant bool __oclc_daz_opt = false;
