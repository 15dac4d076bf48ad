package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

alias(
    name = "toolchain_type",
    actual = "@bazel_tools//tools/python:toolchain_type",
)

alias(
    name = "current_py_toolchain",
    actual = "@pybuild//rules/python/runtime",
)

# For the `deps` of a `bzl_library`.
[
    filegroup(
        name = file.replace(".", "_"),
        srcs = [file],
    )
    for file in glob(["*.bzl"])
]
