// Macros that define a built-in function for each type, vector width and address space.
#pragma once

#include <opencl-c-base.h>

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define BUILTIN __attribute__((overloadable, always_inline))

// Each of these calls F with the arguments that follow it, and then those of one case.

// A width, and the two parts that make up such a vector.
#define EACH_VECTOR(F, ...)                                                                        \
  F(__VA_ARGS__, 2, lo, hi) F(__VA_ARGS__, 3, s01, s2) F(__VA_ARGS__, 4, lo, hi)                   \
  F(__VA_ARGS__, 8, lo, hi) F(__VA_ARGS__, 16, lo, hi)
// A width, or nothing for a scalar.
#define EACH_WIDTH(F, ...)                                                                         \
  F(__VA_ARGS__, ) F(__VA_ARGS__, 2) F(__VA_ARGS__, 3) F(__VA_ARGS__, 4) F(__VA_ARGS__, 8) F(__VA_ARGS__, 16)
// On NVIDIA's chips a private pointer is a generic one, so these also serve OpenCL 1.2.
#define EACH_SPACE(F, ...) F(__VA_ARGS__, global) F(__VA_ARGS__, local) F(__VA_ARGS__, generic)

// These define the vector forms of a function from its scalar one. R is the result's type.
#define LANES_1(R, NAME, A) EACH_VECTOR(LANES_1_OF, R, NAME, A)
#define LANES_2(R, NAME, A, B) EACH_VECTOR(LANES_2_OF, R, NAME, A, B)
#define LANES_3(R, NAME, A, B, C) EACH_VECTOR(LANES_3_OF, R, NAME, A, B, C)
#define LANES_1_OF(R, NAME, A, N, FIRST, REST)                                                     \
  BUILTIN R##N NAME(A##N a) { return (R##N)(NAME(a.FIRST), NAME(a.REST)); }
#define LANES_2_OF(R, NAME, A, B, N, FIRST, REST)                                                  \
  BUILTIN R##N NAME(A##N a, B##N b) { return (R##N)(NAME(a.FIRST, b.FIRST), NAME(a.REST, b.REST)); }
#define LANES_3_OF(R, NAME, A, B, C, N, FIRST, REST)                                               \
  BUILTIN R##N NAME(A##N a, B##N b, C##N c) {                                                      \
    return (R##N)(NAME(a.FIRST, b.FIRST, c.FIRST), NAME(a.REST, b.REST, c.REST));                  \
  }

// These define all forms, from an expression of the scalars x, y and z.
#define UNARY(T, NAME, VALUE) BUILTIN T NAME(T x) { return VALUE; } LANES_1(T, NAME, T)
#define BINARY(T, NAME, VALUE) BUILTIN T NAME(T x, T y) { return VALUE; } LANES_2(T, NAME, T, T)
#define TERNARY(T, NAME, VALUE) BUILTIN T NAME(T x, T y, T z) { return VALUE; } LANES_3(T, NAME, T, T, T)

// The forms of min, max and clamp that have one bound for all lanes.
#define SCALAR_BOUNDS(T, N, ...)                                                                   \
  BUILTIN T##N min(T##N x, T y) { return min(x, (T##N)y); }                                        \
  BUILTIN T##N max(T##N x, T y) { return max(x, (T##N)y); }                                        \
  BUILTIN T##N clamp(T##N x, T low, T high) { return clamp(x, (T##N)low, (T##N)high); }
