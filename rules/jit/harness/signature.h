// Calling a function with the wrong parameters gives garbage, so its type is checked first.
#pragma once

#include "plan.h"

struct Signature {
  bool returns_status;  // An i32, where otherwise it returns nothing.
  bool is_kernel;       // An OpenCL kernel, called once for each work-item.
};

// Fails unless the module defines `function` with the parameters that it will be passed.
Signature check_signature(const char* module_path, const Function& function);
