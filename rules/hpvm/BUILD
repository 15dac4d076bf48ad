load("//rules/cc:defs.bzl", "cc_binary")
load(":cpu.bzl", "hpvm_cpu_toolchain")

package(default_visibility = ["//visibility:public"])

exports_files(["dnn_test.sh"])

toolchain_type(name = "toolchain_type")

toolchain(
    name = "default_toolchain",
    toolchain = ":cpu",
    toolchain_type = ":toolchain_type",
)

hpvm_cpu_toolchain(
    name = "cpu",
    srcs = [
        "runtime/graph.cc",
        "runtime/host.cc",
        "runtime/operations.cc",
        "runtime/tensor.cc",
    ],
    hdrs = glob(["include/*.h"]),
    cudnn_srcs = ["runtime/onednn_backend.cc"],
    onednn = "@onednn",
    private_hdrs = glob(["runtime/*.h"]),
    tensor_srcs = [
        "runtime/tensor_backend.cc",
        "runtime/tuner.cc",
    ],
)

cc_binary(
    name = "check_accuracy",
    srcs = [
        "check_accuracy.cc",
        "runtime/text_file.h",
    ],
    copts = ["-fno-fast-math"],
)
