package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

# For the `deps` of a `bzl_library`.
filegroup(
    name = "rules_bzl",
    srcs = glob(["sh_*.bzl"]),
)

alias(
    name = "toolchain_type",
    actual = "@bazel_tools//tools/sh:toolchain_type",
)
