include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Calc_Dialect : Dialect {
  let name = "calc";
  let cppNamespace = "::calc";
}

def Calc_Direction : I32EnumAttr<"Direction", "where to round to", [
  I32EnumAttrCase<"down", 0>,
  I32EnumAttrCase<"up", 1>,
]> {
  let cppNamespace = "::calc";
}

def Calc_RoundOp : Op<Calc_Dialect, "round", [Pure, SameOperandsAndResultType]> {
  let arguments = (ins AnyFloat:$value, Calc_Direction:$direction);
  let results = (outs AnyFloat:$result);
  let assemblyFormat = "$direction $value attr-dict `:` type($value)";
}

def Calc_DoneOp : Op<Calc_Dialect, "done", [Terminator]> {
  let arguments = (ins AnyFloat:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}
