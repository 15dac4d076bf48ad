load(":compiler_flag.bzl", "compiler_flag")

package(default_visibility = ["//visibility:public"])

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

alias(
    name = "current_cc_toolchain",
    actual = "@rules_cc//cc:current_cc_toolchain",
)
