load("@pybuild//rules:defs.bzl", "fan_out")
load("//npu:header.bzl", "npu_header")

npu_header(
    name = "device",
    schedule = select({
        "//npu:sparse": "SKIP_ZEROS",
        "//conditions:default": "DENSE",
    }),
    target_compatible_with = ["//npu:any"],
)

fan_out(
    name = "every_device",
    srcs = [":device"],
    targets = [
        "npu/edge",
        "//npu:server",
        "npu -lanes=32",
    ],
)
