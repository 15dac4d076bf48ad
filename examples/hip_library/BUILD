load("@pybuild//rules:defs.bzl", "hip_library", "opencl_bc_lib")

opencl_bc_lib(
    name = "activation",
    srcs = ["activation.cl"],
)

hip_library(
    name = "activate",
    srcs = ["activate.hip"],
    hdrs = ["activate.h"],
    device_deps = [":activation"],
    runtime = "@hip",
    targets = [
        "rocm -mcpu=gfx90a",
        "rocm -mcpu=gfx1030",
    ],
)

cc_test(
    name = "gpu_test",
    srcs = ["activate_test.cc"],
    tags = ["resources:gpu:1"],
    deps = [
        ":activate",
        "@pybuild//rules/gpu:presence",
    ],
)
