; A multiplication by a power of two becomes a shift, and the program still gives 40.
; RUN: opt -passes=instcombine -S %s -o %t.ll
; RUN: FileCheck %s --check-prefix=IR < %t.ll
; RUN: lli %t.ll | FileCheck %s --match-full-lines

@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

; IR-LABEL: define i32 @times_eight(
; IR-NEXT: shl i32 %x, 3
define i32 @times_eight(i32 %x) {
  %product = mul i32 %x, 8
  ret i32 %product
}

; CHECK: 40
define i32 @main() {
  %value = call i32 @times_eight(i32 5)
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret i32 0
}
