load("//rules/general:filegroup.bzl", "filegroup")

filegroup(
    name = "tool",
    srcs = glob(["tool/*.py"]),
    visibility = ["//visibility:public"],
)
