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

// Older compiler runtimes convert neither 16-bit type to or from long double, nor __bf16 at all.
struct Half {
  _Float16 value;
  explicit Half(Number number) {
    volatile double narrowed = number;
    value = narrowed;
  }
  explicit operator Number() const {
    volatile float widened = value;
    return widened;
  }
};

struct BFloat {
  uint16_t bits;
  explicit BFloat(Number number) {
    uint32_t wide = __builtin_bit_cast(uint32_t, float(number));
    uint32_t half_to_even = 0x7fff + (wide >> 16 & 1);
    bits = __builtin_isnan(number) ? 0x7fc0 : (wide + half_to_even) >> 16;
  }
  explicit operator Number() const { return __builtin_bit_cast(float, uint32_t(bits) << 16); }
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
    element_type<Half>("f16", JIT_FLOAT, JIT_F16, 5),
    element_type<BFloat>("bf16", JIT_BFLOAT, JIT_BF16, 4),
    element_type<float>("f32", JIT_FLOAT, JIT_F32, 9),
    element_type<double>("f64", JIT_FLOAT, JIT_F64, 17),
};
