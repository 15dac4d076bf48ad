// The math library. Each function comes as __ocml_<name>_f32 and __ocml_<name>_f64, takes any argument,
// and keeps within the error that OpenCL's full profile allows, given here in ULPs.
#pragma once

#define OCML_UNARY(name)              \
    float __ocml_##name##_f32(float); \
    double __ocml_##name##_f64(double)

#define OCML_BINARY(name)                    \
    float __ocml_##name##_f32(float, float); \
    double __ocml_##name##_f64(double, double)

OCML_UNARY(fabs);      // exact
OCML_UNARY(floor);     // exact
OCML_UNARY(ceil);      // exact
OCML_UNARY(trunc);     // exact
OCML_UNARY(rint);      // exact
OCML_BINARY(copysign); // exact
OCML_BINARY(fdim);     // rounded correctly

OCML_UNARY(sqrt);   // 3
OCML_UNARY(rsqrt);  // 2
OCML_UNARY(cbrt);   // 2
OCML_BINARY(hypot); // 4

OCML_UNARY(exp);   // 3
OCML_UNARY(exp2);  // 3
OCML_UNARY(exp10); // 3
OCML_UNARY(expm1); // 3

OCML_UNARY(log);   // 3
OCML_UNARY(log2);  // 3
OCML_UNARY(log10); // 3
OCML_UNARY(log1p); // 2

OCML_UNARY(sin);  // 4
OCML_UNARY(cos);  // 4
OCML_UNARY(tan);  // 5
OCML_UNARY(atan); // 5

OCML_UNARY(sinh); // 4
OCML_UNARY(cosh); // 4
OCML_UNARY(tanh); // 5
