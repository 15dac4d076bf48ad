load("@pybuild//rules/llvm:libraries.bzl", "llvm_libraries")
load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":exports.bzl", "EXPORTS")
load(":version.bzl", "BUILT_WITH", "LIBRARIES", "LLVM_VERSION", "PINNED", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

llvm_libraries(LLVM_VERSION, PINNED, BUILT_WITH, EXPORTS)

# An LLVM that was built without clang has it from the pinned one, with the programs that go with a compiler.
COMPILER = "clang clang++ ld.lld lld llvm-ar llvm-cov llvm-profdata".split()

# These too if it lacks them, since they work alike in every version.
HELPERS = "FileCheck count llvm-cxxfilt llvm-nm llvm-objcopy llvm-readelf llvm-strip llvm-symbolizer not split-file".split()

BORROWED = [] if "clang" in PROGRAMS else COMPILER + [name for name in HELPERS if name not in PROGRAMS]

toolchain_files(
    borrowed = {name: "@pinned_llvm//:" + name for name in BORROWED},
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

# lit tests find the other programs beside it.
alias(
    name = "any_program",
    actual = PROGRAMS.values()[0] if PROGRAMS else ":clang",
)
