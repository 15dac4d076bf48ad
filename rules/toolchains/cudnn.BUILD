load("@pybuild//rules/cc:defs.bzl", "cc_import")
load(":version.bzl", "CUDNN_MAJOR")

package(default_visibility = ["//visibility:public"])

# It loads its other parts, and cuBLAS, from beside itself.
cc_import(
    name = "cudnn",
    hdrs = ["include/cudnn.h"],
    includes = ["include"],
    shared_library = "lib/libcudnn.so.%d" % CUDNN_MAJOR,
    deps = ["@cuda//:cuda_headers"],
)
