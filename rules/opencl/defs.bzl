"""Rules for device libraries and kernels in OpenCL C."""

load(":code.bzl", _clang_opencl_code = "clang_opencl_code")
load(":code_test.bzl", _clang_opencl_test = "clang_opencl_test")
load(":info.bzl", _OpenClInfo = "OpenClInfo")
load(":library.bzl", _llvm_link = "llvm_link", _opencl_bc_lib = "opencl_bc_lib", _opencl_headers = "opencl_headers")

OpenClInfo = _OpenClInfo
clang_opencl_code = _clang_opencl_code
clang_opencl_test = _clang_opencl_test
llvm_link = _llvm_link
opencl_bc_lib = _opencl_bc_lib
opencl_headers = _opencl_headers
