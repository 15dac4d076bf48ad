load("@pybuild//rules:defs.bzl", "cuda_library", "opencl_bc_lib")

opencl_bc_lib(
    name = "activation",
    srcs = ["activation.cl"],
)

cuda_library(
    name = "activate",
    srcs = ["activate.cu"],
    hdrs = ["activate.h"],
    device_deps = [":activation"],
    targets = [
        "cuda -arch=sm_80",
        "cuda -arch=sm_90",
    ],
)

cc_binary(
    name = "program",
    srcs = ["main.cc"],
    deps = [
        ":activate",
        "@pybuild//rules/gpu:presence",
    ],
)

cc_test(
    name = "gpu_test",
    srcs = ["main.cc"],
    tags = ["resources:gpu:1"],
    deps = [
        ":activate",
        "@pybuild//rules/gpu:presence",
    ],
)

filegroup(
    name = "figures",
    srcs = [":activate"],
    output_group = "figures",
)

sh_test(
    name = "spills_test",
    srcs = ["no_spills.sh"],
    args = ["$(rootpaths :figures)"],
    data = [":figures"],
)
