load("@pybuild//rules/cc:defs.bzl", "cc_import")

package(default_visibility = ["//visibility:public"])

cc_import(
    name = "opencl",
    hdrs = ["include/CL/cl.h"],
    includes = ["include"],
    shared_library = "lib/libOpenCL.so.1",
)
