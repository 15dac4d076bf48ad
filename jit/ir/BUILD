load("@pybuild//rules:defs.bzl", "jit_input", "jit_output", "jit_scalar", "jit_test")

jit_test(
    name = "prefix_sum_test",
    srcs = ["prefix_sum.ll"],
    arguments = [
        jit_input("values", "i32", [8], [3, 1, -4, 1, 5, -9, 2, 6]),
        jit_output("sums", "i32", [8], expected = "prefix_sums.txt"),
        jit_scalar("count", "i64", 8),
    ],
    entry = "prefix_sum",
)

jit_test(
    name = "gcd_test",
    srcs = ["gcd.ll"],
    check = "gcd.ll",
)
