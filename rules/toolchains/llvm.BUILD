load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "LIBRARIES", "LLVM_VERSION", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

toolchain_files(
    expected = [
        "FileCheck",
        "clang",
        "clang++",
        "count",
        "ld.lld",
        "libLLVM",
        "llc",
        "lld",
        "lli",
        "llvm-ar",
        "llvm-as",
        "llvm-config",
        "llvm-dis",
        "llvm-extract",
        "llvm-link",
        "llvm-mc",
        "llvm-nm",
        "llvm-objcopy",
        "llvm-objdump",
        "llvm-readelf",
        "llvm-readobj",
        "llvm-strip",
        "llvm-symbolizer",
        "not",
        "opt",
        "split-file",
    ],
    found = dict(PROGRAMS.items() + LIBRARIES.items()),
    toolchain = "LLVM " + LLVM_VERSION,
)
