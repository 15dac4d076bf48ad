load("@pybuild//rules:defs.bzl", "jit_input", "jit_iota", "jit_output", "jit_random", "jit_test")
load(":predict.bzl", "shallow_copies")

jit_test(
    name = "arithmetic_test",
    srcs = ["arithmetic.mlir"],
    expected_output = [
        "2",
        "3",
        "6",
    ],
)

jit_test(
    name = "matmul_test",
    srcs = [
        "matmul.mlir",
        "matmul_reference.c",
    ],
    arguments = [
        jit_input("a", "f32", [32, 48], jit_random(seed = 1, low = -1, high = 1)),
        jit_input("b", "f32", [48, 16], jit_random(seed = 2, low = -1, high = 1)),
        jit_output("c", "f32", [32, 16], fill = 7, atol = 1e-5),
    ],
    convention = "memref",
    entry = "matmul",
    reference = "matmul_reference",
    reference_convention = "direct",
)

shallow_copies(
    name = "predict",
    out = "predict.mlir",
    copies = 2000,
)

# Native code, so that the optimizer cannot see through the copies and drop them.
cc_library(
    name = "tensor_runtime",
    srcs = ["tensor_runtime.c"],
)

# What it costs to dispatch 2 x 2,000 operations that do next to nothing.
jit_test(
    name = "shallow_copy_profile",
    srcs = [
        "predict.mlir",
        "profile.mlir",
    ],
    arguments = [
        jit_input("a", "f32", [200, 3000], jit_iota()),
        jit_input("b", "f32", [200, 3000], jit_iota()),
        jit_output("tensors", "i64", [], expected = 2 + 2 * 2000),
        jit_output("shares_memory", "i8", [2], expected = 1),
        jit_output("samples", "f32", [2], expected = [3002, 599999]),
    ],
    convention = "memref",
    entry = "profile",
    repeat = 500,
    deps = [":tensor_runtime"],
)
