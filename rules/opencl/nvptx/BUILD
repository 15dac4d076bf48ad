load(":library.bzl", "nvptx_builtins")

package(default_visibility = ["//rules/opencl:__pkg__"])

nvptx_builtins(
    name = "nvptx",
    srcs = glob(["*.c", "*.cl"]),
    hdrs = ["overloads.h"],
)
