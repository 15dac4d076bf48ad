#include "drivers.h"

#include <dirent.h>
#include <dlfcn.h>

#include <fstream>

#include "device.h"

namespace {

std::string fault_of(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY);
  if (!handle) return dlerror();
  auto look_up = reinterpret_cast<void* (*)(const char*)>(dlsym(handle, "clGetExtensionFunctionAddress"));
  auto list = reinterpret_cast<decltype(&clGetPlatformIDs)>(look_up ? look_up("clIcdGetPlatformIDsKHR") : nullptr);
  if (!list) return library + " is not an OpenCL driver";
  cl_uint count = 0;
  cl_int status = list(0, nullptr, &count);
  return status == CL_SUCCESS && count ? "" : library + " gives no platform: " + status_text(status);
}

}  // namespace

std::string faults_of_drivers(const std::string& vendors) {
  dirent** entries;
  int count = scandir(vendors.c_str(), &entries, nullptr, alphasort);
  std::string faults;
  for (int index = 0; index < count; ++index) {
    std::string name = entries[index]->d_name, library;
    if (name.size() < 4 || name.substr(name.size() - 4) != ".icd") continue;
    std::getline(std::ifstream(vendors + "/" + name), library);
    std::string fault = fault_of(library);
    if (!fault.empty()) faults += "; " + name + ": " + fault;
  }
  return faults;
}
