load("//rules/hpvm:cpu.bzl", "hpvm_cpu_toolchain")

package(default_visibility = ["//visibility:public"])

# --extra_toolchains=@pybuild//rules/hpvm/cudnn
toolchain(
    name = "cudnn",
    toolchain = ":on_gpu",
    toolchain_type = "//rules/hpvm:toolchain_type",
)

label_flag(
    name = "library",
    build_setting_default = "@cudnn",
    tags = ["manual"],
)

hpvm_cpu_toolchain(
    name = "on_gpu",
    cudnn_deps = [
        ":library",
        "//rules/gpu:presence",
        "@cuda//:cuda_runtime",
    ],
    cudnn_srcs = ["//rules/hpvm:runtime/cudnn_backend.cc"],
    tags = ["manual"],
    test_requirements = {"resources:gpu:1": ""},
)
