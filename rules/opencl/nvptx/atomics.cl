// The atomic functions of OpenCL 1.2 and of its extensions, and those of OpenCL 2.0.
#include "overloads.h"

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags, memory_order, memory_scope);

// They are written in PTX, since clang 16 takes it that these chips have no atomic instruction.
#define IN_global ".global"
#define IN_local ".shared"
#define IN_generic ""
#define REGISTER_32 "r"
#define REGISTER_64 "l"

#define UPDATE(NAME, INSTRUCTION, T, SIZE, SPACE)                                                  \
  BUILTIN T NAME(volatile SPACE T *p, T value) {                                                   \
    T old;                                                                                         \
    __asm__ volatile("atom" IN_##SPACE INSTRUCTION #SIZE " %0, [%1], %2;"                          \
                     : "=" REGISTER_##SIZE(old) : "l"((ulong)p), REGISTER_##SIZE(value) : "memory"); \
    return old;                                                                                    \
  }

// SIGN is "s" or "u".
#define OLD(PREFIX, T, SIGN, SIZE, SPACE)                                                          \
  UPDATE(PREFIX##_add, ".add.u", T, SIZE, SPACE)                                                   \
  UPDATE(PREFIX##_min, ".min." SIGN, T, SIZE, SPACE)                                               \
  UPDATE(PREFIX##_max, ".max." SIGN, T, SIZE, SPACE)                                               \
  UPDATE(PREFIX##_and, ".and.b", T, SIZE, SPACE)                                                   \
  UPDATE(PREFIX##_or, ".or.b", T, SIZE, SPACE)                                                     \
  UPDATE(PREFIX##_xor, ".xor.b", T, SIZE, SPACE)                                                   \
  UPDATE(PREFIX##_xchg, ".exch.b", T, SIZE, SPACE)                                                 \
  BUILTIN T PREFIX##_sub(volatile SPACE T *p, T value) { return PREFIX##_add(p, (T)-(ulong)value); } \
  BUILTIN T PREFIX##_inc(volatile SPACE T *p) { return PREFIX##_add(p, (T)1); }                    \
  BUILTIN T PREFIX##_dec(volatile SPACE T *p) { return PREFIX##_sub(p, (T)1); }                    \
  BUILTIN T PREFIX##_cmpxchg(volatile SPACE T *p, T expected, T value) {                           \
    T old;                                                                                         \
    __asm__ volatile("atom" IN_##SPACE ".cas.b" #SIZE " %0, [%1], %2, %3;"                         \
                     : "=" REGISTER_##SIZE(old)                                                    \
                     : "l"((ulong)p), REGISTER_##SIZE(expected), REGISTER_##SIZE(value) : "memory"); \
    return old;                                                                                    \
  }

#define OLD_FLOAT(NAME, SPACE)                                                                     \
  BUILTIN float NAME(volatile SPACE float *p, float value) {                                       \
    return as_float(NAME((volatile SPACE int *)p, as_int(value)));                                 \
  }

EACH_SPACE(OLD, atomic, int, "s", 32)
EACH_SPACE(OLD, atomic, uint, "u", 32)
EACH_SPACE(OLD_FLOAT, atomic_xchg)
EACH_SPACE(OLD, atom, int, "s", 32)
EACH_SPACE(OLD, atom, uint, "u", 32)
EACH_SPACE(OLD, atom, long, "s", 64)
EACH_SPACE(OLD, atom, ulong, "u", 64)

// An ordered operation is a relaxed one between fences, which every chip and every LLVM has.
#define FENCE() atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, order, scope)

// Defines NAME_explicit from a statement that sets `result`, and the forms that leave the scope or the order out.
#define UNPACK(...) __VA_ARGS__
#define ORDERED(R, NAME, PARAMETERS, ARGUMENTS, STATEMENT)                                         \
  BUILTIN R NAME##_explicit(UNPACK PARAMETERS, memory_order order, memory_scope scope) {           \
    FENCE();                                                                                       \
    STATEMENT;                                                                                     \
    FENCE();                                                                                       \
    return (R)result;                                                                              \
  }                                                                                                \
  BUILTIN R NAME##_explicit(UNPACK PARAMETERS, memory_order order) {                               \
    return NAME##_explicit(UNPACK ARGUMENTS, order, memory_scope_device);                          \
  }                                                                                                \
  BUILTIN R NAME PARAMETERS { return NAME##_explicit(UNPACK ARGUMENTS, memory_order_seq_cst); }

// BITS is the integer type of T's size.
#define COMPARE_EXCHANGE(NAME, T, BITS, SPACE)                                                     \
  BUILTIN bool NAME##_explicit(volatile SPACE atomic_##T *p, T *expected, T value,                 \
                               memory_order success, memory_order failure, memory_scope scope) {   \
    memory_order order = success > failure ? success : failure;                                    \
    BITS wanted = as_##BITS(*expected);                                                            \
    FENCE();                                                                                       \
    BITS found = atom_cmpxchg((volatile SPACE BITS *)p, wanted, as_##BITS(value));                 \
    FENCE();                                                                                       \
    if (found != wanted) *expected = as_##T(found);                                                \
    return found == wanted;                                                                        \
  }                                                                                                \
  BUILTIN bool NAME##_explicit(volatile SPACE atomic_##T *p, T *expected, T value,                 \
                               memory_order success, memory_order failure) {                       \
    return NAME##_explicit(p, expected, value, success, failure, memory_scope_device);             \
  }                                                                                                \
  BUILTIN bool NAME(volatile SPACE atomic_##T *p, T *expected, T value) {                          \
    return NAME##_explicit(p, expected, value, memory_order_seq_cst, memory_order_seq_cst);        \
  }

#define ANY_TYPE(T, BITS, SPACE)                                                                   \
  BUILTIN void atomic_init(volatile SPACE atomic_##T *p, T value) { *(volatile SPACE T *)p = value; } \
  ORDERED(T, atomic_load, (volatile SPACE atomic_##T *p), (p), T result = *(volatile SPACE T *)p)  \
  ORDERED(void, atomic_store, (volatile SPACE atomic_##T *p, T value), (p, value),                 \
          T result = value; *(volatile SPACE T *)p = value)                                        \
  ORDERED(T, atomic_exchange, (volatile SPACE atomic_##T *p, T value), (p, value),                 \
          T result = as_##T(atom_xchg((volatile SPACE BITS *)p, as_##BITS(value))))                \
  COMPARE_EXCHANGE(atomic_compare_exchange_strong, T, BITS, SPACE)                                 \
  COMPARE_EXCHANGE(atomic_compare_exchange_weak, T, BITS, SPACE)

#define FETCH(OPERATION, T, SPACE)                                                                 \
  ORDERED(T, atomic_fetch_##OPERATION, (volatile SPACE atomic_##T *p, T value), (p, value),        \
          T result = atom_##OPERATION((volatile SPACE T *)p, value))

#define INTEGER(T, SPACE)                                                                          \
  ANY_TYPE(T, T, SPACE)                                                                            \
  FETCH(add, T, SPACE) FETCH(sub, T, SPACE) FETCH(min, T, SPACE) FETCH(max, T, SPACE)              \
  FETCH(and, T, SPACE) FETCH(or, T, SPACE) FETCH(xor, T, SPACE)

#define FLAG(T, SPACE)                                                                             \
  ORDERED(bool, atomic_flag_test_and_set, (volatile SPACE atomic_flag *p), (p),                    \
          T result = atom_xchg((volatile SPACE T *)p, 1))                                          \
  ORDERED(void, atomic_flag_clear, (volatile SPACE atomic_flag *p), (p),                           \
          T result = 0; *(volatile SPACE T *)p = 0)

EACH_SPACE(INTEGER, int)
EACH_SPACE(INTEGER, uint)
EACH_SPACE(ANY_TYPE, float, int)
EACH_SPACE(FLAG, int)
EACH_SPACE(INTEGER, long)
EACH_SPACE(INTEGER, ulong)
EACH_SPACE(ANY_TYPE, double, long)
