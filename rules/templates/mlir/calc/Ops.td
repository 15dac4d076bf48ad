#ifndef CALC_OPS_TD
#define CALC_OPS_TD

include "calc/Dialect.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Calc_SquareOp : Calc_Op<"square", [Pure, SameOperandsAndResultType]> {
  let summary = "Multiplies an integer by itself";
  let arguments = (ins AnySignlessInteger:$value);
  let results = (outs AnySignlessInteger:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif
