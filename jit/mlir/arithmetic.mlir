// (1 + 2) * 2, printing each step.
func.func @main() {
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %sum = arith.addf %one, %two : f32
  %product = arith.mulf %sum, %two : f32
  vector.print %two : f32
  vector.print %sum : f32
  vector.print %product : f32
  return
}
