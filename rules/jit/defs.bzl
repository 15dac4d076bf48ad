"""Tests that run code in LLVM's JIT. See docs/jit.md."""

load(":arguments.bzl", "argument_attributes", _jit_input = "jit_input", _jit_iota = "jit_iota", _jit_output = "jit_output", _jit_random = "jit_random", _jit_scalar = "jit_scalar", _jit_scratch = "jit_scratch")
load(":mlir.bzl", _DEFAULT_MLIR_PASSES = "DEFAULT_MLIR_PASSES", _mlir_library = "mlir_library")
load(":modules.bzl", _JitInfo = "JitInfo", _jit_library = "jit_library")
load(":test.bzl", _jit_test = "jit_test")

DEFAULT_MLIR_PASSES = _DEFAULT_MLIR_PASSES
JitInfo = _JitInfo
jit_input = _jit_input
jit_iota = _jit_iota
jit_library = _jit_library
jit_output = _jit_output
jit_random = _jit_random
jit_scalar = _jit_scalar
jit_scratch = _jit_scratch
mlir_library = _mlir_library

def jit_test(name, srcs = [], deps = [], arguments = [], mlir_passes = None, plugins = [], **kwargs):
    """Compiles sources to one LLVM module, and runs its `main` or its `entry` in LLVM's JIT.

    Args:
      name: The test's name.
      srcs: C, C++, OpenCL C, LLVM IR and MLIR. MLIR that comes from a `select()` or from a rule's label
        goes in an `mlir_library`.
      deps: `jit_library`, `mlir_library` and C++ library targets.
      arguments: A list of `jit_input`, `jit_output`, `jit_scratch` and `jit_scalar`.
      mlir_passes: Flags for `mlir-opt` that lower to the LLVM dialect, instead of `DEFAULT_MLIR_PASSES`.
      plugins: `llvm_plugin` targets. `mlir-opt` loads those for MLIR, and `opt` those for LLVM.
      **kwargs: The other attributes of the rule.
    """
    mlir_srcs = [src for src in srcs if str(src).endswith(".mlir")] if type(srcs) == "list" else []
    if mlir_srcs:
        mlir_library(
            name = name + "_mlir",
            srcs = mlir_srcs,
            passes = mlir_passes,
            plugins = plugins,
            shares_plugins = True,
            features = kwargs.get("features"),
            tags = list(kwargs.get("tags") or []) + ["manual"],
            testonly = True,
            visibility = ["//visibility:private"],
        )
        srcs = [src for src in srcs if src not in mlir_srcs]
        deps = deps + [":" + name + "_mlir"]
    elif mlir_passes != None:
        fail("jit_test `%s` has mlir_passes, but no .mlir file in srcs" % name)

    _jit_test(
        name = name,
        srcs = srcs,
        deps = deps,
        plugins = plugins,
        shares_plugins = bool(mlir_srcs),
        **(argument_attributes("jit_test", name, arguments) | kwargs)
    )
