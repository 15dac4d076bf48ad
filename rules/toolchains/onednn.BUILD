load("@pybuild//rules/cc:defs.bzl", "cc_import")

package(default_visibility = ["//visibility:public"])

cc_import(
    name = "onednn",
    hdrs = ["include/dnnl.h"],
    features = ["system_include_paths"],
    includes = ["include"],
    shared_library = "lib/libdnnl.so",
)
