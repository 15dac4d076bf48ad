// What the BUILD file asks for, as call.bzl wrote it down.
#pragma once

#include <vector>

#include "element.h"

enum class Role { kInput, kOutput, kScratch, kScalar };

struct Argument {
  Role role;
  const char* name;
  const ElementType* type;
  std::vector<size_t> shape;
  size_t count = 1;
  // Recipes for `fill_buffer`. An output without `expected` is compared with the reference's.
  const char* fill;
  const char* expected;
  Number atol, rtol, ulps;

  bool is_writable() const { return role == Role::kOutput || role == Role::kScratch; }
};

struct Function {
  const char* name = nullptr;
  // The LLVM types that it will be passed, such as "ptr, i32".
  const char* parameters = nullptr;
};

struct Plan {
  Function entry, reference;
  std::vector<size_t> global_size, local_size;
  size_t repeat = 1;
  std::vector<Argument> arguments;
};

Plan read_plan(const char* path);
