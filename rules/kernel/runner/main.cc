// Runs the kernel of a kernel_test on an OpenCL device, and judges it as a jit_test's entry is judged.
//
// usage: runner cpu|gpu PLAN OUTPUTS OPTIONS MACROS FILE...
// OUTPUTS is the folder in which a reference on the host left its results, if there was one.
#include <string.h>

#include "device.h"
#include "rules/jit/harness/call.h"
#include "rules/jit/harness/verdict.h"

namespace {

// A device has no inaccessible pages to offer, so this much padding on each side catches stray writes.
// It is a multiple of any device's alignment.
constexpr size_t kPaddingBytes = 64 << 10;

// The device's copy of a buffer.
class DeviceBuffer {
 public:
  DeviceBuffer(const Device& device, const Buffer& buffer) : queue_(device.queue), buffer_(buffer) {
    std::string doing = std::string("allocate `") + buffer.argument().name + "` on the device";
    cl_int status;
    padded_ = clCreateBuffer(device.context, CL_MEM_READ_WRITE, padded_bytes(), nullptr, &status);
    require(status, doing);
    cl_buffer_region region{kPaddingBytes, buffer.bytes()};
    elements_ = clCreateSubBuffer(padded_, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    require(status, doing);
  }

  const cl_mem* elements() const { return &elements_; }

  void upload() const {
    std::vector<char> image(padded_bytes(), buffer_.padding_byte());
    memcpy(&image[kPaddingBytes], buffer_.data(), buffer_.bytes());
    require(clEnqueueWriteBuffer(queue_, padded_, CL_TRUE, 0, image.size(), image.data(), 0, nullptr, nullptr),
            std::string("copy `") + buffer_.argument().name + "` to the device");
  }

  // Fails if `kernel` changed anything but the elements of a writable buffer.
  void download(const char* kernel) const {
    std::vector<char> image(padded_bytes());
    require(clEnqueueReadBuffer(queue_, padded_, CL_TRUE, 0, image.size(), image.data(), 0, nullptr, nullptr),
            std::string("copy `") + buffer_.argument().name + "` from the device");
    const char* elements = &image[kPaddingBytes];
    ptrdiff_t bytes = buffer_.bytes(), padding = kPaddingBytes;
    if (buffer_.argument().is_writable()) memcpy(buffer_.data(), elements, bytes);

    auto require_byte = [&](ptrdiff_t offset, char wanted) {
      if (elements[offset] != wanted) fail("`%s` wrote to %s", kernel, buffer_.describe(buffer_.data() + offset));
    };
    if (memcmp(elements, buffer_.data(), bytes) != 0)
      for (ptrdiff_t offset = 0; offset < bytes; ++offset) require_byte(offset, buffer_.data()[offset]);
    char padding_byte = buffer_.padding_byte();
    for (ptrdiff_t distance = 0; distance < padding; ++distance) {
      require_byte(bytes + distance, padding_byte);
      require_byte(-1 - distance, padding_byte);
    }
  }

 private:
  size_t padded_bytes() const { return buffer_.bytes() + 2 * kPaddingBytes; }

  cl_command_queue queue_;
  const Buffer& buffer_;
  cl_mem padded_, elements_;
};

// Whether a scalar may be passed for a parameter of this type. The driver checks only the size.
bool is_same_kind(const ElementType& element, const std::string& type) {
  for (const char* name : {"half", "float", "double"})
    if (type == name) return element.kind == JIT_FLOAT;
  for (const char* name : {"int", "uint", "long", "ulong", "short", "ushort"})
    if (type == name) return element.kind != JIT_FLOAT;
  return true;
}

class KernelCall final : public Call {
 public:
  KernelCall(const Plan& plan, const char* name, const Device& device, cl_program program)
      : Call(plan, name), plan_(plan), device_(device) {
    cl_int status;
    kernel_ = clCreateKernel(program, name, &status);
    if (status == CL_INVALID_KERNEL_NAME)
      fail("there is no kernel `%s`. The kernels are: %s", name,
           info_text(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES).c_str());
    require(status, std::string("load `") + name + "`");

    cl_uint count;
    require(clGetKernelInfo(kernel_, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr), "count the parameters");
    if (count != buffers().size())
      fail("`%s` has %u parameters, but the test gives it %zu arguments", name, count, buffers().size());
    for (cl_uint index = 0; index < count; ++index) pass(index, buffers()[index]);
  }

 private:
  void pass(cl_uint index, const Buffer& buffer) {
    const Argument& argument = buffer.argument();
    bool is_scalar = argument.role == Role::kScalar;
    // A driver need not describe the parameters. Then they are taken to be what they are given.
    cl_uint space = is_scalar ? CL_KERNEL_ARG_ADDRESS_PRIVATE : CL_KERNEL_ARG_ADDRESS_GLOBAL;
    clGetKernelArgInfo(kernel_, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr);
    std::string type = info_text(clGetKernelArgInfo, kernel_, index, CL_KERNEL_ARG_TYPE_NAME);
    bool is_local = space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    if (is_local && argument.role != Role::kScratch)
      fail("`%s` is passed as local memory, so it must be a jit_scratch", argument.name);

    cl_int status;
    if (is_scalar != (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) || (is_scalar && !is_same_kind(*argument.type, type)))
      status = CL_INVALID_ARG_SIZE;
    else if (is_scalar || is_local)
      status = clSetKernelArg(kernel_, index, buffer.bytes(), is_local ? nullptr : buffer.data());
    else
      status = clSetKernelArg(kernel_, index, sizeof(cl_mem), copies_.emplace_back(device_, buffer).elements());
    if (status == CL_INVALID_ARG_SIZE)
      fail("parameter %u of `%s` has the type `%s`, but `%s` is a %s of %s", index + 1, name(), type.c_str(),
           argument.name, is_scalar ? "scalar" : "buffer", argument.type->name);
    require(status, std::string("pass `") + argument.name + "`");
  }

  double invoke() override {
    for (const DeviceBuffer& copy : copies_) copy.upload();
    cl_event event;
    cl_int status = clEnqueueNDRangeKernel(device_.queue, kernel_, plan_.global_size.size(), nullptr,
                                           plan_.global_size.data(), local_size(), 0, nullptr, &event);
    require(status, std::string("start `") + name() + "`" + explain_launch(status));
    require(clWaitForEvents(1, &event), std::string("finish `") + name() + "`");
    for (const DeviceBuffer& copy : copies_) copy.download(name());

    cl_ulong start, end;
    require(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr), "time it");
    require(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr), "time it");
    clReleaseEvent(event);
    return (end - start) * 1e-9;
  }

  // The test's, or else the kernel's reqd_work_group_size. With null the driver chooses.
  const size_t* local_size() {
    if (!plan_.local_size.empty()) return plan_.local_size.data();
    clGetKernelWorkGroupInfo(kernel_, device_.id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required_size_,
                             required_size_, nullptr);
    return required_size_[0] ? required_size_ : nullptr;
  }

  std::string explain_launch(cl_int status) const {
    if (status != CL_INVALID_WORK_GROUP_SIZE && status != CL_INVALID_WORK_ITEM_SIZE) return "";
    size_t most = 0;
    clGetKernelWorkGroupInfo(kernel_, device_.id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, nullptr);
    return " with this local_size, which must match any reqd_work_group_size and hold at most " +
           std::to_string(most) + " work-items";
  }

  const Plan& plan_;
  const Device& device_;
  cl_kernel kernel_;
  std::vector<DeviceBuffer> copies_;
  size_t required_size_[3] = {};
};

void expect_saved_outputs(Plan& plan, const std::string& folder) {
  for (Argument& argument : plan.arguments)
    if (argument.role == Role::kOutput && !*argument.expected)
      argument.expected = strdup(("file " + folder + "/" + argument.name + ".bin").c_str());
}

}  // namespace

int main(int argc, char** argv) {
  Device device = open_device(strcmp(argv[1], "gpu") == 0);
  Plan plan = read_plan(argv[2]);
  cl_program program = build_program(device, {argv + 6, argv + argc}, argv[5], argv[4]);

  KernelCall entry(plan, plan.entry.name, device, program);
  Call* reference = nullptr;
  if (plan.reference.name) {
    reference = new KernelCall(plan, plan.reference.name, device, program);
    reference->run();
  } else {
    expect_saved_outputs(plan, argv[3]);
  }
  check_entry(plan, entry, expected_outputs(plan, reference));
}
