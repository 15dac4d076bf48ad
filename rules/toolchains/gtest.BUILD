load("@pybuild//rules/cc:defs.bzl", "cc_import")

package(default_visibility = ["//visibility:public"])

# One header is enough: an action that has it sees the whole installation.
cc_import(
    name = "gtest_core",
    hdrs = ["include/gtest/gtest.h"],
    includes = ["include"],
    shared_library = "lib/libgtest.so",
    visibility = ["//visibility:private"],
)

# Like GoogleTest's own target, it has GoogleMock too.
cc_import(
    name = "gtest",
    shared_library = "lib/libgmock.so",
    deps = [":gtest_core"],
)

cc_import(
    name = "gtest_main",
    shared_library = "lib/libgmock_main.so",
    deps = [":gtest"],
)
