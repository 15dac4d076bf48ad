; Wrappers for LLVM's intrinsics. With no triple of its own, this file serves every GPU and CPU.

declare float @llvm.fabs.f32(float)
define float @__irif_fabs_f32(float %x) #0 {
  %result = call float @llvm.fabs.f32(float %x)
  ret float %result
}

declare float @llvm.floor.f32(float)
define float @__irif_floor_f32(float %x) #0 {
  %result = call float @llvm.floor.f32(float %x)
  ret float %result
}

declare float @llvm.ceil.f32(float)
define float @__irif_ceil_f32(float %x) #0 {
  %result = call float @llvm.ceil.f32(float %x)
  ret float %result
}

declare float @llvm.trunc.f32(float)
define float @__irif_trunc_f32(float %x) #0 {
  %result = call float @llvm.trunc.f32(float %x)
  ret float %result
}

declare float @llvm.rint.f32(float)
define float @__irif_rint_f32(float %x) #0 {
  %result = call float @llvm.rint.f32(float %x)
  ret float %result
}

declare float @llvm.sqrt.f32(float)
define float @__irif_sqrt_f32(float %x) #0 {
  %result = call float @llvm.sqrt.f32(float %x)
  ret float %result
}

declare float @llvm.copysign.f32(float, float)
define float @__irif_copysign_f32(float %x, float %y) #0 {
  %result = call float @llvm.copysign.f32(float %x, float %y)
  ret float %result
}

declare float @llvm.fma.f32(float, float, float)
define float @__irif_fma_f32(float %x, float %y, float %z) #0 {
  %result = call float @llvm.fma.f32(float %x, float %y, float %z)
  ret float %result
}

declare double @llvm.fabs.f64(double)
define double @__irif_fabs_f64(double %x) #0 {
  %result = call double @llvm.fabs.f64(double %x)
  ret double %result
}

declare double @llvm.floor.f64(double)
define double @__irif_floor_f64(double %x) #0 {
  %result = call double @llvm.floor.f64(double %x)
  ret double %result
}

declare double @llvm.ceil.f64(double)
define double @__irif_ceil_f64(double %x) #0 {
  %result = call double @llvm.ceil.f64(double %x)
  ret double %result
}

declare double @llvm.trunc.f64(double)
define double @__irif_trunc_f64(double %x) #0 {
  %result = call double @llvm.trunc.f64(double %x)
  ret double %result
}

declare double @llvm.rint.f64(double)
define double @__irif_rint_f64(double %x) #0 {
  %result = call double @llvm.rint.f64(double %x)
  ret double %result
}

declare double @llvm.sqrt.f64(double)
define double @__irif_sqrt_f64(double %x) #0 {
  %result = call double @llvm.sqrt.f64(double %x)
  ret double %result
}

declare double @llvm.copysign.f64(double, double)
define double @__irif_copysign_f64(double %x, double %y) #0 {
  %result = call double @llvm.copysign.f64(double %x, double %y)
  ret double %result
}

declare double @llvm.fma.f64(double, double, double)
define double @__irif_fma_f64(double %x, double %y, double %z) #0 {
  %result = call double @llvm.fma.f64(double %x, double %y, double %z)
  ret double %result
}

attributes #0 = { alwaysinline nounwind willreturn memory(none) }
