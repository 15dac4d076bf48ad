; A multiply-add is one instruction on gfx900.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 %s -o - | FileCheck %s

; CHECK-LABEL: multiply_add:
; CHECK-NOT: v_mul_f32
; CHECK: v_fma_f32 v0, v0, v1, v2
define float @multiply_add(float %a, float %b, float %c) {
  %product = fmul contract float %a, %b
  %sum = fadd contract float %product, %c
  ret float %sum
}
