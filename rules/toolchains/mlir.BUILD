load("@pybuild//rules/llvm:libraries.bzl", "mlir_libraries")
load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "LIBRARIES", "MLIR_VERSION", "PINNED", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

mlir_libraries(MLIR_VERSION, PINNED, LIBRARIES)

# The runner was renamed in LLVM 20.
RUNNER = {"mlir-runner": PROGRAMS["mlir-cpu-runner"]} if "mlir-cpu-runner" in PROGRAMS else {}

toolchain_files(
    expected = [
        "libmlir_c_runner_utils",
        "libmlir_runner_utils",
        "mlir-opt",
        "mlir-runner",
        "mlir-tblgen",
        "mlir-translate",
    ],
    found = dict(PROGRAMS.items() + LIBRARIES.items() + RUNNER.items()),
    toolchain = "MLIR " + MLIR_VERSION,
)
