load("//rules/python:runtime.bzl", "python_runtime")

package(default_visibility = ["//visibility:public"])

python_runtime(name = "runtime")

toolchain(
    name = "default_toolchain",
    toolchain = ":runtime",
    toolchain_type = "@bazel_tools//tools/python:toolchain_type",
)
