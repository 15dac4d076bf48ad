// Code that the math functions share. It is internalized, so a kernel cannot see it.
#pragma once

// x * 2^n, for |n| up to twice the largest exponent.
float __helper_scale_f32(float x, int n);
double __helper_scale_f64(double x, int n);

// floor(log2(|x|)), for a finite x that is not zero.
int __helper_exponent_f32(float x);
int __helper_exponent_f64(double x);

// (quadrant, r) such that x = quadrant * pi/2 + r, modulo 2 pi, for a finite |x| >= 1.
double2 __helper_reduce_angle(double x);

// The binary digits of 2/pi, after two words of zeros that stand before the point.
#define TWO_OVER_PI_WORDS 21
extern __constant ulong __helper_two_over_pi[TWO_OVER_PI_WORDS];
