load(":compiler.bzl", "compiler_name")

package(default_visibility = ["//visibility:public"])

toolchain_type(name = "toolchain_type")

compiler_name(
    name = "compiler",
    build_setting_default = "clang",
)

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
