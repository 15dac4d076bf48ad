#ifndef CALC_PASSES_TD
#define CALC_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerToArith : Pass<"calc-to-arith"> {
  let summary = "Lowers calc to the arith dialect";
  let dependentDialects = ["mlir::arith::ArithDialect"];
}

#endif
