load(":compiler_flag.bzl", "compiler_flag")

package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

filegroup(
    name = "bzl_srcs",
    srcs = glob(["*.bzl"]),
)

toolchain_type(name = "toolchain_type")

# The allocator of the C library, which needs no flag.
cc_library(name = "malloc")

compiler_flag(name = "compiler")

constraint_setting(name = "cc_compiler")

[constraint_value(
    name = name,
    constraint_setting = ":cc_compiler",
) for name in [
    "clang",
    "clang-cl",
    "gcc",
    "mingw",
    "msvc",
]]

[alias(
    name = name,
    actual = "@rules_cc//cc:" + name,
) for name in [
    "current_cc_toolchain",
    "optional_current_cc_toolchain",
]]
