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

# For the `deps` of a `bzl_library`.
[filegroup(
    name = name,
    srcs = srcs,
) for name, srcs in {
    "action_names_bzl": ["action_names.bzl"],
    "bzl_srcs": glob(["*.bzl"]) + ["//cc/common"],
    "core_rules": glob(["cc_*.bzl"]) + ["objc_library.bzl"],
    "defs_bzl": [
        "defs.bzl",
        ":core_rules",
        "//cc/common",
    ],
    "find_cc_toolchain_bzl": ["find_cc_toolchain.bzl"],
}.items()]
