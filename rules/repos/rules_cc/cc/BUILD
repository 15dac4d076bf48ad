package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

[alias(
    name = name,
    actual = "@pybuild//rules/cc:current",
) for name in [
    "current_cc_toolchain",
    "optional_current_cc_toolchain",
]]

alias(
    name = "toolchain_type",
    actual = "@bazel_tools//tools/cpp:toolchain_type",
)
