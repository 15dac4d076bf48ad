exports_files(["action_names.bzl"])

filegroup(
    name = "action_names",
    srcs = ["action_names.bzl"],
    visibility = ["//visibility:public"],
)
