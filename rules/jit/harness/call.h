// Calling a function on buffers, and judging what it leaves in them. jit_test and kernel_test share this,
// and differ in how the call is made.
#pragma once

#include "buffer.h"

// A function with a set of buffers of its own.
class Call {
 public:
  Call(const Plan& plan, const char* name);

  const char* name() const { return name_; }
  const std::vector<Buffer>& buffers() const { return buffers_; }

  // Calls the function on the buffers' initial contents, and returns the seconds that it took.
  double run();

 private:
  virtual double invoke() = 0;

  const char* name_;
  std::vector<Buffer> buffers_;
  std::vector<char*> initial_;
};

// One buffer for each output, in order: its own `expected`, or else what `reference` holds.
std::vector<Buffer> expected_outputs(const Plan& plan, const Call* reference);

// Runs `entry` as often as the plan says and reports its figures. Fails unless it gives `expected`.
void check_entry(const Plan& plan, Call& entry, const std::vector<Buffer>& expected);
