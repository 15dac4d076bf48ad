load("@pybuild//rules/llvm:libraries.bzl", "mlir_libraries")
load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":exports.bzl", "EXPORTS")
load(":version.bzl", "LIBRARIES", "MLIR_VERSION", "PINNED", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

mlir_libraries(MLIR_VERSION, PINNED, EXPORTS)

# The runner was renamed in LLVM 20.
RUNNER = {"mlir-runner": PROGRAMS["mlir-cpu-runner"]} if "mlir-cpu-runner" in PROGRAMS else {}

FOUND = dict(PROGRAMS.items() + LIBRARIES.items() + RUNNER.items())

FOR_LIT = "libmlir_c_runner_utils libmlir_runner_utils mlir-opt mlir-runner mlir-translate".split()

# An MLIR that was built with no back end for this machine has no runner.
filegroup(
    name = "lit_files",
    srcs = [name for name in FOR_LIT if name in FOUND],
)

toolchain_files(
    expected = [
        "libmlir_c_runner_utils",
        "libmlir_runner_utils",
        "mlir-opt",
        "mlir-runner",
        "mlir-tblgen",
        "mlir-translate",
    ],
    found = FOUND,
    toolchain = "MLIR " + MLIR_VERSION,
)
