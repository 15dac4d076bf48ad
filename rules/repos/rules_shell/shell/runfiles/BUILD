package(default_visibility = ["//visibility:public"])

alias(
    name = "runfiles",
    actual = "@bazel_tools//tools/bash/runfiles",
)
