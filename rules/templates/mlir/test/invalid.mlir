// RUN: calc-opt %s --verify-diagnostics

func.func @of_a_float(%x: f32) -> f32 {
  // expected-error @below {{must be signless integer}}
  %y = "calc.square"(%x) : (f32) -> f32
  return %y : f32
}
