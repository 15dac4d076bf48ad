load("@llvm//:version.bzl", "LIBRARIES", "LLVM_MAJOR", "PROGRAMS")
load(":builtins.bzl", "OLDEST_LLVM_FOR_ROCM", "maker")
load(":c_tool.bzl", "c_tool")

package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.awk", "*.sh"]))

maker(name = "maker")

[config_setting(name = name, flag_values = {":maker": name}) for name in ["amd", "nvidia"]]

# Only the branch that a kernel takes is fetched.
filegroup(
    name = "builtins",
    srcs = select({
        ":amd": ["@rocm_device_libs//:bitcode"] if LLVM_MAJOR >= OLDEST_LLVM_FOR_ROCM else [],
        ":nvidia": ["//rules/opencl/nvptx"],
        "//conditions:default": [],
    }),
)

LINKER = ["-fuse-ld=lld"] if "ld.lld" in PROGRAMS else []

# The program and its library, or the script and its two programs.
filegroup(
    name = "prepare_builtins_tools",
    srcs = [
        ":prepare-builtins",
        "@llvm//:libLLVM",
    ] if "libLLVM" in LIBRARIES else [
        "prepare_builtins.sh",
        "@llvm//:llvm-dis",
        "@llvm//:llvm-as",
    ],
)

c_tool(
    name = "prepare-builtins",
    srcs = [
        "prepare_builtins.c",
        "@llvm//:libLLVM",
    ],
    flags = LINKER + ["-Wl,--allow-shlib-undefined"],
)

c_tool(
    name = "fork_server.so",
    srcs = ["fork_server.c"],
    hdrs = ["snapshot.h"],
    flags = LINKER + [
        "--no-default-config",
        "-shared",
        "-fPIC",
        "-ffreestanding",
        "-nostdlib",
    ],
)
