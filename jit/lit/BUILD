load("@pybuild//rules:defs.bzl", "lit_test_suite")

lit_test_suite(
    name = "lit",
    size = "small",
    srcs = glob([
        "*.ll",
        "*.mlir",
    ]),
)
