load("@llvm//:version.bzl", "LIBRARIES", "PROGRAMS")
load(":c_tool.bzl", "c_tool")

package(default_visibility = ["//visibility:public"])

exports_files(["code_test.sh"])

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
    flags = LINKER + [
        "--no-default-config",
        "-shared",
        "-fPIC",
        "-ffreestanding",
        "-nostdlib",
    ],
)
