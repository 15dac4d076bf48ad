load("@pybuild//rules:defs.bzl", "jit_input", "jit_output", "jit_random", "jit_test")

jit_test(
    name = "matvec_test",
    srcs = [
        "matvec.mlir",
        "reference.c",
    ],
    arguments = [
        jit_input("matrix", "f32", [8, 16], jit_random(seed = 1)),
        jit_input("vector", "f32", [16], jit_random(seed = 2)),
        jit_output("product", "f32", [8], rtol = 1e-5),
    ],
    convention = "memref",
    entry = "matvec",
    reference = "matvec_reference",
    reference_convention = "direct",
)
