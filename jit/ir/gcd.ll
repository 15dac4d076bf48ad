@format = private constant [18 x i8] c"gcd(%u, %u) = %u\0A\00"

declare i32 @printf(ptr, ...)

define i32 @gcd(i32 %a, i32 %b) {
  %finished = icmp eq i32 %b, 0
  br i1 %finished, label %done, label %step

step:
  %remainder = urem i32 %a, %b
  %result = call i32 @gcd(i32 %b, i32 %remainder)
  ret i32 %result

done:
  ret i32 %a
}

define void @show(i32 %a, i32 %b) {
  %result = call i32 @gcd(i32 %a, i32 %b)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %result)
  ret void
}

define i32 @main() {
  ; CHECK: gcd(1071, 462) = 21{{$}}
  call void @show(i32 1071, i32 462)
  ; CHECK-NEXT: gcd(17, 5) = 1{{$}}
  call void @show(i32 17, i32 5)
  ret i32 0
}
