#include "calc/Dialect.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

#include "calc/Dialect.cpp.inc"
#include "calc/Enums.cpp.inc"

#define GET_OP_CLASSES
#include "calc/Ops.cpp.inc"

void calc::CalcDialect::initialize() { addOperations<DoneOp, RoundOp>(); }
