#include "device.h"

#include <CL/cl_ext.h>
#include <pybuild/gpu_presence.h>
#include <stdio.h>
#include <stdlib.h>

#include "drivers.h"
#include "rules/jit/harness/verdict.h"

namespace {

constexpr int kSkipped = 77;

const char* name_of(cl_int status) {
#define NAMED(code) \
  case code:        \
    return #code
  switch (status) {
    NAMED(CL_BUILD_PROGRAM_FAILURE);
    NAMED(CL_COMPILE_PROGRAM_FAILURE);
    NAMED(CL_DEVICE_NOT_AVAILABLE);
    NAMED(CL_INVALID_ARG_SIZE);
    NAMED(CL_INVALID_ARG_VALUE);
    NAMED(CL_INVALID_BUFFER_SIZE);
    NAMED(CL_INVALID_BUILD_OPTIONS);
    NAMED(CL_INVALID_COMMAND_QUEUE);
    NAMED(CL_INVALID_COMPILER_OPTIONS);
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE);
    NAMED(CL_INVALID_MEM_OBJECT);
    NAMED(CL_INVALID_OPERATION);
    NAMED(CL_INVALID_VALUE);
    NAMED(CL_INVALID_WORK_GROUP_SIZE);
    NAMED(CL_INVALID_WORK_ITEM_SIZE);
    NAMED(CL_LINK_PROGRAM_FAILURE);
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAMED(CL_OUT_OF_HOST_MEMORY);
    NAMED(CL_OUT_OF_RESOURCES);
    NAMED(CL_PLATFORM_NOT_FOUND_KHR);
  }
  return "OpenCL error";
}

[[noreturn]] void lack_device(bool wants_gpu, const std::string& drivers) {
  std::string vendors = getenv("OCL_ICD_VENDORS");
  if (!wants_gpu) fail("the OpenCL driver %s gives no device", vendors.c_str());
  std::string reason =
      drivers.empty() ? "no OpenCL driver in " + vendors + " could be loaded" : "none was found by " + drivers;
  exit(pybuild_fail_or_skip(pybuild_has_gpu(), (reason + faults_of_drivers(vendors)).c_str()));
}

cl_device_id find_device(bool wants_gpu) {
  cl_uint count = 0;
  clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  if (count) require(clGetPlatformIDs(count, platforms.data(), nullptr), "list the OpenCL drivers");
  std::string drivers;
  for (cl_platform_id platform : platforms) {
    std::string name = info_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    cl_device_id id;
    cl_int status = clGetDeviceIDs(platform, wants_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU, 1, &id, nullptr);
    if (status == CL_DEVICE_NOT_FOUND) {
      drivers += (drivers.empty() ? "" : " or ") + name;
      continue;
    }
    require(status, "list the devices of " + name);
    report_text("device", info_text(clGetDeviceInfo, id, CL_DEVICE_NAME).c_str());
    report_text("driver", (name + " " + info_text(clGetDeviceInfo, id, CL_DRIVER_VERSION)).c_str());
    return id;
  }
  lack_device(wants_gpu, drivers);
}

// Left to itself, a driver compiles OpenCL C 1.2, whatever the device can do.
std::string newest_language(const Device& device) {
  int major = 1;
  sscanf(info_text(clGetDeviceInfo, device.id, CL_DEVICE_VERSION).c_str(), "OpenCL %d", &major);
  return major >= 3 ? " -cl-std=CL3.0" : major == 2 ? " -cl-std=CL2.0" : "";
}

void require_built(const Device& device, cl_program program, cl_int status, const std::string& doing) {
  if (program) {
    std::string log = info_text(clGetProgramBuildInfo, program, device.id, CL_PROGRAM_BUILD_LOG);
    if (log.find_first_not_of(" \n") != std::string::npos) fprintf(stderr, "%s\n", log.c_str());
  }
  require(status, doing);
}

cl_program from_spirv(const Device& device, const std::string& path) {
  if (info_text(clGetDeviceInfo, device.id, CL_DEVICE_IL_VERSION).find("SPIR-V") == std::string::npos) {
    printf("SKIPPED: %s takes no SPIR-V\n", info_text(clGetDeviceInfo, device.id, CL_DEVICE_NAME).c_str());
    exit(kSkipped);
  }
  FILE* file = fopen(path.c_str(), "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0) fail("cannot read %s: %m", path.c_str());
  std::vector<char> module(ftell(file));
  rewind(file);
  module.resize(fread(module.data(), 1, module.size(), file));
  fclose(file);
  cl_int status;
  cl_program program = clCreateProgramWithIL(device.context, module.data(), module.size(), &status);
  require(status, "load " + path);
  return program;
}

// Included rather than pasted, so that messages name the file and its own includes are found beside it.
cl_program from_source(const Device& device, const std::string& macros, const std::string& path) {
  std::string source = macros + "#include \"" + path + "\"\n";
  const char* text = source.c_str();
  cl_int status;
  cl_program program = clCreateProgramWithSource(device.context, 1, &text, nullptr, &status);
  require(status, "load " + path);
  return program;
}

}  // namespace

std::string status_text(cl_int status) { return name_of(status) + (" (" + std::to_string(status) + ")"); }

void require(cl_int status, const std::string& doing) {
  if (status != CL_SUCCESS) fail("cannot %s: %s", doing.c_str(), status_text(status).c_str());
}

Device open_device(bool wants_gpu) {
  Device device{};
  device.id = find_device(wants_gpu);
  cl_int status;
  device.context = clCreateContext(nullptr, 1, &device.id, nullptr, nullptr, &status);
  require(status, "open the device");
  device.queue = clCreateCommandQueue(device.context, device.id, CL_QUEUE_PROFILING_ENABLE, &status);
  require(status, "make a queue");
  return device;
}

cl_program build_program(const Device& device, const std::vector<std::string>& files, const std::string& macros,
                         std::string options) {
  const std::string& first = files.front();
  bool is_spirv = first.substr(first.rfind('.')) == ".spv";
  options += " -cl-kernel-arg-info";
  if (!is_spirv && options.find("-cl-std=") == std::string::npos) options += newest_language(device);

  if (files.size() == 1) {
    cl_program program = is_spirv ? from_spirv(device, first) : from_source(device, macros, first);
    cl_int status = clBuildProgram(program, 1, &device.id, options.c_str(), nullptr, nullptr);
    require_built(device, program, status, "build " + first);
    return program;
  }
  std::vector<cl_program> parts;
  for (const std::string& file : files) {
    cl_program part = parts.emplace_back(from_source(device, macros, file));
    cl_int status = clCompileProgram(part, 1, &device.id, options.c_str(), 0, nullptr, nullptr, nullptr, nullptr);
    require_built(device, part, status, "compile " + file);
  }
  cl_int status;
  cl_program program =
      clLinkProgram(device.context, 1, &device.id, "", parts.size(), parts.data(), nullptr, nullptr, &status);
  require_built(device, program, status, "link the kernels");
  return program;
}
