cc_library(
    name = "softmax",
    srcs = ["softmax.cc"],
    hdrs = ["softmax.h"],
    deps = ["@deps//sleef"],
)

py_extension(
    name = "kernels",
    srcs = ["kernels.cc"],
    deps = [
        ":softmax",
        "@pypi//nanobind",
    ],
)

pytest_test(
    name = "softmax_test",
    srcs = ["softmax_test.py"],
    deps = [
        ":kernels",
        "@pypi//numpy",
    ],
)
