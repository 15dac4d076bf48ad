load("//rules/cc:defs.bzl", "cc_binary")

package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "runner",
    srcs = glob(["runner/*"]),
    deps = [
        "//rules/gpu:presence",
        "//rules/jit:checks",
        "@opencl",
    ],
)
