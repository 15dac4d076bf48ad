load("//rules/cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "presence",
    hdrs = ["include/pybuild/gpu_presence.h"],
    features = ["system_include_paths"],
    includes = ["include"],
)
