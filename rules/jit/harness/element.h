// The types that a buffer's elements and a scalar can have.
#pragma once

#include <stddef.h>

#include "jit_packed.h"

// Holds every value of every element type exactly.
using Number = long double;

struct ElementType {
  const char* name;
  int kind;         // JIT_SIGNED, JIT_UNSIGNED, JIT_FLOAT or JIT_BFLOAT.
  int packed_code;  // Of a scalar in a jit_value.
  size_t bytes;
  int digits;  // Enough to tell any two values apart in print.
  Number (*load)(const void* memory, size_t index);
  void (*store)(void* memory, size_t index, Number value);

  bool is_integer() const { return kind == JIT_SIGNED || kind == JIT_UNSIGNED; }
};

template <typename T>
constexpr ElementType element_type(const char* name, int kind, int packed_code, int digits) {
  return {name,
          kind,
          packed_code,
          sizeof(T),
          digits,
          [](const void* memory, size_t index) { return Number(static_cast<const T*>(memory)[index]); },
          [](void* memory, size_t index, Number value) { static_cast<T*>(memory)[index] = T(value); }};
}

// Not every compiler runtime converts between long double and the 16-bit types.
template <typename T>
struct ThroughDouble {
  T value;
  explicit ThroughDouble(Number number) : value(T(double(number))) {}
  explicit operator Number() const {
    volatile float widened = float(value);
    return widened;
  }
};

inline constexpr ElementType kElementTypes[] = {
    element_type<int8_t>("i8", JIT_SIGNED, JIT_I8, 20),
    element_type<int16_t>("i16", JIT_SIGNED, JIT_I16, 20),
    element_type<int32_t>("i32", JIT_SIGNED, JIT_I32, 20),
    element_type<int64_t>("i64", JIT_SIGNED, JIT_I64, 20),
    element_type<uint8_t>("u8", JIT_UNSIGNED, JIT_U8, 20),
    element_type<uint16_t>("u16", JIT_UNSIGNED, JIT_U16, 20),
    element_type<uint32_t>("u32", JIT_UNSIGNED, JIT_U32, 20),
    element_type<uint64_t>("u64", JIT_UNSIGNED, JIT_U64, 20),
    element_type<ThroughDouble<_Float16>>("f16", JIT_FLOAT, JIT_F16, 5),
    element_type<ThroughDouble<__bf16>>("bf16", JIT_BFLOAT, JIT_BF16, 4),
    element_type<float>("f32", JIT_FLOAT, JIT_F32, 9),
    element_type<double>("f64", JIT_FLOAT, JIT_F64, 17),
};
