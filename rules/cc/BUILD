load("@llvm//:version.bzl", "PINNED")
load(":flags.bzl", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

clang_toolchain(
    name = "toolchain",
    pinned = PINNED,
)

toolchain(
    name = "default_toolchain",
    toolchain = ":toolchain",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
