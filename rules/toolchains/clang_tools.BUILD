load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "CLANG_TOOLS_VERSION", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

toolchain_files(
    expected = [
        "clang-offload-bundler",
        "clang-tidy",
        "clangd",
    ],
    found = PROGRAMS,
    toolchain = "clang-tools " + CLANG_TOOLS_VERSION,
)

# It shows where clang's own headers are. An older pin lacks them.
filegroup(
    name = "stddef",
    srcs = glob(
        ["lib/clang/*/include/stddef.h"],
        allow_empty = True,
    ),
)
