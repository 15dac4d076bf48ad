real MATH(fabs)(real x) { return FABS(x); }
real MATH(floor)(real x) { return IRIF(floor)(x); }
real MATH(ceil)(real x) { return IRIF(ceil)(x); }
real MATH(trunc)(real x) { return IRIF(trunc)(x); }
real MATH(rint)(real x) { return IRIF(rint)(x); }
real MATH(copysign)(real x, real y) { return COPYSIGN(x, y); }
real MATH(fdim)(real x, real y) { return x <= y ? 0 : x - y; }
