// The part of a jit_test that is not compiled just in time. lli loads it as a shared library, and the
// driver module from call.bzl calls one of the two functions at the end of this file.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "call.h"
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

// A function of the module.
class ModuleCall final : public Call {
 public:
  ModuleCall(const Plan& plan, const Function& function, Thunk thunk)
      : Call(plan, function.name), thunk_(thunk), signature_(check_signature(getenv("JIT_MODULE"), function)) {
    for (const Buffer& buffer : buffers()) {
      addresses_.push_back(buffer.data());
      packed_.push_back(pack(buffer));
    }
  }

  bool is_kernel() const { return signature_.is_kernel; }

 private:
  double invoke() override {
    double start = now();
    int status = is_kernel() ? run_work_items() : thunk_(addresses_.data(), packed_.data());
    double seconds = now() - start;
    if (signature_.returns_status && status != 0) fail("`%s` returned %d", name(), status);
    return seconds;
  }

  int run_work_items() {
    size_t *id = work_item.id, *size = work_item.size;
    for (id[2] = 0; id[2] < size[2]; ++id[2])
      for (id[1] = 0; id[1] < size[1]; ++id[1])
        for (id[0] = 0; id[0] < size[0]; ++id[0]) thunk_(addresses_.data(), packed_.data());
    return 0;
  }

  Thunk thunk_;
  Signature signature_;
  std::vector<char*> addresses_;
  std::vector<jit_value> packed_;
};

void set_work_items(const Plan& plan, const ModuleCall& entry) {
  if (entry.is_kernel() && plan.global_size.empty())
    fail("`%s` is an OpenCL kernel, so the test needs a global_size", plan.entry.name);
  for (size_t axis = 0; axis < plan.global_size.size(); ++axis) {
    work_item.size[axis] = plan.global_size[axis];
    work_item.dimensions = axis + 1;
  }
  if (!entry.is_kernel() && !plan.global_size.empty())
    fail("the test has a global_size, but `%s` is not an OpenCL kernel", plan.entry.name);
}

// A kernel_test runs its reference here, and compares in a process of its own.
void save_outputs(const Call& call, const char* folder) {
  for (const Buffer& buffer : call.buffers()) {
    if (buffer.argument().role != Role::kOutput) continue;
    char* path;
    asprintf(&path, "%s/%s.bin", folder, buffer.argument().name);
    FILE* file = fopen(path, "wb");
    if (!file || fwrite(buffer.data(), buffer.bytes(), 1, file) != 1 || fclose(file) != 0)
      fail("cannot write %s: %m", path);
  }
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int jit_harness_call_entry(Thunk call_entry, Thunk call_reference) {
  record_verdict("started");
  Plan plan = read_plan(getenv("JIT_PLAN"));
  ModuleCall entry(plan, plan.entry, call_entry);
  set_work_items(plan, entry);
  if (const char* folder = getenv("JIT_SAVE_OUTPUTS")) {
    entry.run();
    save_outputs(entry, folder);
  } else {
    Call* reference = call_reference ? new ModuleCall(plan, plan.reference, call_reference) : nullptr;
    if (reference) reference->run();
    check_entry(plan, entry, expected_outputs(plan, reference));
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
