load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "LIBRARIES", "MLIR_VERSION", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

# The runner was renamed in LLVM 20.
RUNNER = {"mlir-runner": PROGRAMS["mlir-cpu-runner"]} if "mlir-cpu-runner" in PROGRAMS else {}

toolchain_files(
    expected = [
        "libmlir_c_runner_utils",
        "libmlir_runner_utils",
        "mlir-opt",
        "mlir-runner",
        "mlir-translate",
    ],
    found = dict(PROGRAMS.items() + LIBRARIES.items() + RUNNER.items()),
    toolchain = "MLIR " + MLIR_VERSION,
)
