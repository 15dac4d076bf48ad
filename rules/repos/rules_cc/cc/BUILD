package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

alias(
    name = "current_cc_toolchain",
    actual = "@pybuild//rules/cc:toolchain",
)

alias(
    name = "toolchain_type",
    actual = "@bazel_tools//tools/cpp:toolchain_type",
)
