load("@pybuild//rules/opencl:defs.bzl", "clang_opencl_code", "clang_opencl_test")

KERNELS = [
    "activations",
    "describe",
    "polar",
]

TARGETS = [
    "//targets:fiji",
    "//targets:gfx900",
    "//targets:gfx90a",
    "//targets:gfx1100",
    "//targets:sm_80",
]

LIBRARIES = [
    "//ocml:lib",
    "//ocml:workitem",
]

config_setting(
    name = "cpu",
    values = {"target.keys": "cpu"},
)

# For --target, or else for fiji.
[clang_opencl_code(
    name = kernel,
    srcs = [kernel + ".cl"],
    target_compatible_with = select({
        ":cpu": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    deps = LIBRARIES,
) for kernel in KERNELS]

clang_opencl_code(
    name = "everywhere",
    srcs = [kernel + ".cl" for kernel in KERNELS],
    targets = TARGETS,
    deps = LIBRARIES,
)

[clang_opencl_test(
    name = kernel + "_test",
    size = "small",
    srcs = [kernel + ".cl"],
    check = kernel + ".cl",
    targets = TARGETS,
    deps = LIBRARIES,
) for kernel in KERNELS]
