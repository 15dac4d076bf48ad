load(":flags.bzl", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

clang_toolchain(name = "toolchain")
