# This folder has moved to pybuild's own rules, and uses a library that CMake still builds.
cc_test(
    name = "sum_test",
    srcs = ["sum_test.c"],
    deps = ["//:squares"],
)
