// RUN: calc-opt %s | calc-opt | FileCheck %s

// CHECK-LABEL: func @square
// CHECK: calc.square %{{.*}} : i32
func.func @square(%x: i32) -> i32 {
  %y = calc.square %x : i32
  return %y : i32
}
