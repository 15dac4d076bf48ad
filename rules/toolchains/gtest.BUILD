load("@pybuild//rules/cc:defs.bzl", "cc_import")

package(default_visibility = ["//visibility:public"])

cc_import(
    name = "gtest",
    hdrs = ["include/gtest/gtest.h"],
    includes = ["include"],
    shared_library = "lib/libgtest.so",
)

cc_import(
    name = "gtest_main",
    shared_library = "lib/libgtest_main.so",
    deps = [":gtest"],
)
