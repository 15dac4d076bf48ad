// The arguments of an entry with convention = "packed", laid out as CINN lays them out:
//
//     void entry(const jit_value* args, int32_t count);
#pragma once

#include <stdint.h>

// What a jit_value holds.
enum {
  JIT_I32 = 0,
  JIT_I64 = 1,
  JIT_F32 = 2,
  JIT_F64 = 3,
  JIT_BUFFER = 7,
  JIT_I8 = 8,
  JIT_F16 = 10,
  JIT_I16 = 11,
  JIT_U8 = 12,
  JIT_U16 = 13,
  JIT_U32 = 14,
  JIT_U64 = 15,
  JIT_BF16 = 16,
};

// The kind of a buffer's elements.
enum { JIT_SIGNED = 0, JIT_UNSIGNED = 1, JIT_FLOAT = 2, JIT_BFLOAT = 4 };

typedef struct jit_buffer {
  int32_t device;  // 0, the host.
  const void* device_interface;
  void* memory;
  uint64_t flags;
  struct {
    int32_t kind;
    uint8_t bits;
    uint16_t lanes;
    uint8_t indirections;
  } element;
  int32_t rank;
  int32_t shape[8];
  char lazy;
  uint64_t bytes;
  uint16_t alignment;
  void* allocator_hooks[2];
} jit_buffer;

typedef struct jit_value {
  int32_t code;
  union {
    int64_t integer;  // Any integer type.
    double real;      // Any floating-point type.
    jit_buffer* buffer;
  };
} jit_value;
