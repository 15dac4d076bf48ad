// RUN: calc-opt %s --calc-to-arith --canonicalize | FileCheck %s

// CHECK-LABEL: func @square
// CHECK: arith.muli %[[X:.*]], %[[X]] : i32
func.func @square(%x: i32) -> i32 {
  %y = calc.square %x : i32
  return %y : i32
}

// CHECK-LABEL: func @constant
// CHECK: arith.constant 49 : i32
func.func @constant() -> i32 {
  %seven = arith.constant 7 : i32
  %y = calc.square %seven : i32
  return %y : i32
}
