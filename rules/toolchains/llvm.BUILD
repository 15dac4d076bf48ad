load("@pybuild//rules/llvm:libraries.bzl", "llvm_libraries")
load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "BUILT_WITH", "LIBRARIES", "LLVM_VERSION", "PINNED", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

llvm_libraries(LLVM_VERSION, PINNED, LIBRARIES, BUILT_WITH)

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
        "llvm-tblgen",
        "not",
        "opt",
        "split-file",
    ],
    found = dict(PROGRAMS.items() + LIBRARIES.items()),
    toolchain = "LLVM " + LLVM_VERSION,
)
