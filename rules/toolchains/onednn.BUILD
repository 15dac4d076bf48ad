load("@pybuild//rules/cc:defs.bzl", "cc_import")

package(default_visibility = ["//visibility:public"])

cc_import(
    name = "onednn",
    hdrs = ["include/dnnl.h"],
    includes = ["include"],
    shared_library = "lib/libdnnl.so",
)
