#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "calc/Dialect.h.inc"
#include "calc/Enums.h.inc"

#define GET_OP_CLASSES
#include "calc/Ops.h.inc"
