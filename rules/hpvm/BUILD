load("//rules/cc:defs.bzl", "cc_binary")
load(":cpu.bzl", "hpvm_cpu_toolchain")

package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.sh"]))

toolchain_type(name = "toolchain_type")

toolchain(
    name = "default_toolchain",
    toolchain = ":cpu",
    toolchain_type = ":toolchain_type",
)

hpvm_cpu_toolchain(
    name = "cpu",
    cudnn_deps = ["@onednn"],
    cudnn_srcs = ["runtime/onednn_backend.cc"],
)

filegroup(
    name = "program_headers",
    srcs = glob(["include/**/*.h"]),
)

filegroup(
    name = "runtime_headers",
    srcs = glob(["runtime/*.h"]),
)

filegroup(
    name = "runtime_sources",
    srcs = [
        "runtime/graph.cc",
        "runtime/host.cc",
        "runtime/operations.cc",
        "runtime/plan.cc",
        "runtime/schedule.cc",
        "runtime/tensor.cc",
    ],
)

filegroup(
    name = "tensor_sources",
    srcs = [
        "runtime/convolution.cc",
        "runtime/tensor_backend.cc",
        "runtime/tuner.cc",
    ],
)

filegroup(
    name = "kernel_sources",
    srcs = glob(["runtime/kernels*.cc"]),
)

cc_binary(
    name = "check_accuracy",
    srcs = [
        "check_accuracy.cc",
        "runtime/text_file.h",
    ],
    copts = ["-fno-fast-math"],
)
