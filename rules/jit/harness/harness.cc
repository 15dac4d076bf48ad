// The part of a jit_test that is not compiled just in time. lli loads it as a shared library, and the
// driver module from call.bzl calls one of the two functions at the end of this file.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "buffer.h"
#include "crash.h"
#include "opencl.h"
#include "signature.h"
#include "verdict.h"

namespace {

// Calls a function of the module, with whichever form of the arguments its convention needs.
using Thunk = int (*)(char* const* addresses, const jit_value* packed);

jit_value pack(const Buffer& buffer) {
  const Argument& argument = buffer.argument();
  const ElementType& type = *argument.type;
  jit_value value{};
  if (argument.role == Role::kScalar) {
    value.code = type.packed_code;
    if (type.is_integer())
      value.integer = int64_t(__int128(buffer.at(0)));
    else
      value.real = buffer.at(0);
    return value;
  }
  value.code = JIT_BUFFER;
  value.buffer = new jit_buffer{};
  value.buffer->memory = buffer.data();
  value.buffer->element = {type.kind, uint8_t(8 * type.bytes), 1, 0};
  for (size_t extent : argument.shape) value.buffer->shape[value.buffer->rank++] = extent;
  value.buffer->bytes = buffer.bytes();
  value.buffer->alignment = Buffer::kAlignment;
  return value;
}

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// A function of the module with a set of buffers of its own.
class Call {
 public:
  Call(const Plan& plan, const Function& function, Thunk thunk)
      : name_(function.name), thunk_(thunk), signature_(check_signature(getenv("JIT_MODULE"), function)) {
    for (const Argument& argument : plan.arguments) {
      const Buffer& buffer = buffers_.emplace_back(argument, argument.fill);
      addresses_.push_back(buffer.data());
      packed_.push_back(pack(buffer));
      bool writable = argument.role == Role::kOutput || argument.role == Role::kScratch;
      initial_.push_back(writable ? static_cast<char*>(memcpy(malloc(buffer.bytes()), buffer.data(), buffer.bytes()))
                                  : nullptr);
      if (!writable) buffer.make_read_only();
    }
  }

  bool is_kernel() const { return signature_.is_kernel; }
  const std::vector<Buffer>& buffers() const { return buffers_; }

  // Calls the function on the buffers' initial contents, and returns the seconds that it took.
  double run() {
    for (size_t i = 0; i < buffers_.size(); ++i)
      if (initial_[i]) memcpy(buffers_[i].data(), initial_[i], buffers_[i].bytes());
    blame_crashes_on(name_, &buffers_);
    double start = now();
    int status = is_kernel() ? run_work_items() : thunk_(addresses_.data(), packed_.data());
    double seconds = now() - start;
    blame_crashes_on(nullptr, nullptr);
    if (signature_.returns_status && status != 0) fail("`%s` returned %d", name_, status);
    for (const Buffer& buffer : buffers_)
      if (const char* byte = buffer.damaged_padding()) fail("`%s` wrote to %s", name_, buffer.describe(byte));
    return seconds;
  }

 private:
  int run_work_items() {
    size_t *id = work_item.id, *size = work_item.size;
    for (id[2] = 0; id[2] < size[2]; ++id[2])
      for (id[1] = 0; id[1] < size[1]; ++id[1])
        for (id[0] = 0; id[0] < size[0]; ++id[0]) thunk_(addresses_.data(), packed_.data());
    return 0;
  }

  const char* name_;
  Thunk thunk_;
  Signature signature_;
  std::vector<Buffer> buffers_;
  std::vector<char*> addresses_, initial_;
  std::vector<jit_value> packed_;
};

void set_work_items(const Plan& plan, const Call& entry) {
  if (entry.is_kernel() && plan.global_size.empty())
    fail("`%s` is an OpenCL kernel, so the test needs a global_size", plan.entry.name);
  for (size_t axis = 0; axis < plan.global_size.size(); ++axis) {
    work_item.size[axis] = plan.global_size[axis];
    work_item.dimensions = axis + 1;
  }
  if (!entry.is_kernel() && !plan.global_size.empty())
    fail("the test has a global_size, but `%s` is not an OpenCL kernel", plan.entry.name);
}

// One buffer for each output, in order.
std::vector<Buffer> expected_outputs(const Plan& plan, Thunk call_reference) {
  Call* reference = call_reference ? new Call(plan, plan.reference, call_reference) : nullptr;
  if (reference) reference->run();
  std::vector<Buffer> outputs;
  for (size_t i = 0; i < plan.arguments.size(); ++i) {
    const Argument& argument = plan.arguments[i];
    if (argument.role == Role::kOutput)
      outputs.push_back(*argument.expected ? Buffer(argument, argument.expected) : reference->buffers()[i]);
  }
  return outputs;
}

bool outputs_match(const Call& entry, const std::vector<Buffer>& expected, bool report_errors) {
  size_t mismatches = 0, next = 0;
  for (const Buffer& buffer : entry.buffers())
    if (buffer.argument().role == Role::kOutput)
      mismatches += count_mismatches(buffer, expected[next++], report_errors);
  return mismatches == 0;
}

void report_timing(std::vector<double>& seconds) {
  size_t calls = seconds.size();
  qsort(seconds.data(), calls, sizeof(double), [](const void* left, const void* right) {
    double a = *static_cast<const double*>(left), b = *static_cast<const double*>(right);
    return (a > b) - (a < b);
  });
  report_metric(nullptr, "calls", calls);
  report_metric(nullptr, "min_us", seconds.front() * 1e6);
  report_metric(nullptr, "median_us", (seconds[(calls - 1) / 2] + seconds[calls / 2]) / 2 * 1e6);
  report_metric(nullptr, "max_us", seconds.back() * 1e6);
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int jit_harness_call_entry(Thunk call_entry, Thunk call_reference) {
  record_verdict("started");
  Plan plan = read_plan(getenv("JIT_PLAN"));
  Call entry(plan, plan.entry, call_entry);
  set_work_items(plan, entry);
  std::vector<Buffer> expected = expected_outputs(plan, call_reference);

  std::vector<double> seconds{entry.run()};
  if (!outputs_match(entry, expected, true)) fail("`%s` gave wrong results", plan.entry.name);
  if (plan.repeat > 1) {
    while (seconds.size() < plan.repeat) seconds.push_back(entry.run());
    if (!outputs_match(entry, expected, false))
      fail("`%s` gave right results on call 1, and wrong results on call %zu", plan.entry.name, plan.repeat);
    report_timing(seconds);
  }
  record_verdict("finished");
  return 0;
}

extern "C" int jit_harness_call_main(int (*main_function)(int, char**), int argc, char** argv) {
  Signature signature = check_signature(getenv("JIT_MODULE"), {"main", "i32, ptr"});
  // A program may end by calling exit, so its exit code alone decides.
  record_verdict("finished");
  // Keeps what was printed before a crash or a timeout.
  setvbuf(stdout, nullptr, _IOLBF, 0);
  blame_crashes_on("main", nullptr);
  int status = main_function(argc, argv);
  blame_crashes_on(nullptr, nullptr);
  // An exit code has eight bits, and 256 must not become a pass.
  if (signature.returns_status && status != 0 && status % 256 == 0) fail("`main` returned %d", status);
  return signature.returns_status ? status : 0;
}

#pragma GCC visibility pop
