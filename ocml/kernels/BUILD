load("@pybuild//rules/opencl:defs.bzl", "clang_opencl_code", "clang_opencl_test")

KERNELS = [
    "activations",
    "describe",
    "polar",
]

LIBRARIES = [
    "//ocml:lib",
    "//ocml:workitem",
]

[clang_opencl_code(
    name = kernel,
    srcs = [kernel + ".cl"],
    deps = LIBRARIES,
) for kernel in KERNELS]

[clang_opencl_test(
    name = kernel + "_test",
    size = "small",
    srcs = [kernel + ".cl"],
    check = kernel + ".cl",
    deps = LIBRARIES,
) for kernel in KERNELS]
