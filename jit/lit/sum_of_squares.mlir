// RUN: mlir-opt %s --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void --shared-libs=%mlir_c_runner_utils \
// RUN:   | FileCheck %s --match-full-lines

// CHECK: 385
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %eleven = arith.constant 11 : i32
  %total = scf.for %i = %one to %eleven step %one iter_args(%sum = %zero) -> i32 : i32 {
    %square = arith.muli %i, %i : i32
    %next = arith.addi %sum, %square : i32
    scf.yield %next : i32
  }
  vector.print %total : i32
  return
}
