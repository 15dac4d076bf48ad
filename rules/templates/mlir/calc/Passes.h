#pragma once

#include "mlir/Pass/Pass.h"

namespace calc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "calc/Passes.h.inc"

} // namespace calc
