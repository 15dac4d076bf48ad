// An OpenCL device, and a program on it.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <string>
#include <vector>

struct Device {
  cl_device_id id;
  cl_context context;
  cl_command_queue queue;
};

std::string status_text(cl_int status);

// Fails the test unless `status` is success. `doing` completes "cannot ...".
void require(cl_int status, const std::string& doing);

// The first GPU of any driver, or the first CPU. Its name and its driver's go into the report.
// Where a GPU is wanted and there is none, the test is skipped. One that does not start is a failure.
Device open_device(bool wants_gpu);

// `files` are OpenCL C, which `macros` precede, or else one SPIR-V module.
cl_program build_program(const Device& device, const std::vector<std::string>& files, const std::string& macros,
                         std::string options);

// The text that one of OpenCL's clGet...Info functions gives, or "" if it has none.
template <typename Getter, typename... Subject>
std::string info_text(Getter get, Subject... subject) {
  size_t size = 0;
  if (get(subject..., 0, nullptr, &size) != CL_SUCCESS) return "";
  std::vector<char> text(size + 1);
  get(subject..., size, text.data(), nullptr);
  return text.data();
}
