package(default_visibility = ["//visibility:public"])

alias(
    name = "host_platform",
    actual = "@platforms//host",
)

# For the `deps` of a `bzl_library`.
filegroup(
    name = "bzl_srcs",
    srcs = [
        "//tools/build_defs/cc:action_names",
        "//tools/build_defs/repo:bzl_srcs",
        "//tools/cpp:bzl_srcs",
    ],
)
