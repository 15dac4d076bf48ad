package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

# For the `deps` of a `bzl_library`.
[filegroup(
    name = name,
    srcs = glob(["*.bzl"]),
) for name in [
    "cc_helper_bzl",
    "common",
]]
