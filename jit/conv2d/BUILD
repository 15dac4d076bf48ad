load("@pybuild//rules:defs.bzl", "jit_input", "jit_output", "jit_random", "jit_test")

cc_library(
    name = "runtime",
    srcs = ["runtime.c"],
    hdrs = ["runtime.h"],
    deps = ["@onednn"],
)

# ResNet's first layer. JIT-compiled code unpacks CINN's arguments and calls oneDNN.
jit_test(
    name = "conv2d_test",
    srcs = [
        "kernel.c",
        "reference.c",
    ],
    arguments = [
        jit_input("input", "f32", [1, 3, 224, 224], jit_random(seed = 1, low = -1, high = 1)),
        jit_input("weights", "f32", [64, 3, 7, 7], jit_random(seed = 2, low = -1, high = 1)),
        jit_output("output", "f32", [1, 64, 110, 110], atol = 1e-4),
    ],
    convention = "packed",
    entry = "conv2d",
    env = {"OMP_NUM_THREADS": "1"},
    reference = "conv2d_reference",
    reference_convention = "direct",
    repeat = 5,
    deps = [":runtime"],
)
