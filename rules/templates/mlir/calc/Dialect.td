#ifndef CALC_DIALECT_TD
#define CALC_DIALECT_TD

include "mlir/IR/OpBase.td"

def Calc_Dialect : Dialect {
  let name = "calc";
  let summary = "Arithmetic to start a dialect from";
  let cppNamespace = "::calc";
}

class Calc_Op<string mnemonic, list<Trait> traits = []> : Op<Calc_Dialect, mnemonic, traits>;

#endif
