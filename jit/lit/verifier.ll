; The verifier takes a use after its definition, and refuses one before it.
; DEFINE: %{verify} = opt -passes=verify -disable-output
; RUN: split-file %s %t
; RUN: %{verify} %t/valid.ll
; RUN: not %{verify} %t/invalid.ll 2>&1 | FileCheck %s

; CHECK: Instruction does not dominate all uses!
; CHECK-NEXT: %sum = add i32 %x, 1

;--- valid.ll
define i32 @f(i32 %x) {
  %sum = add i32 %x, 1
  %square = mul i32 %sum, %sum
  ret i32 %square
}

;--- invalid.ll
define i32 @f(i32 %x) {
  %square = mul i32 %sum, %sum
  %sum = add i32 %x, 1
  ret i32 %square
}
