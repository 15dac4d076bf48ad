"""Lowers MLIR to LLVM IR. Only this rule refers to @mlir, so only its targets cause that to be fetched."""

load(":modules.bzl", "DEPS_ATTR", "derived_file", "jit_info", "library_providers", "tool", "verify")

# From tensor, linalg, affine, scf, vector, memref, math, arith and func to the LLVM dialect.
DEFAULT_MLIR_PASSES = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]

def _transform(ctx, program, flags, source, output, mnemonic, message):
    ctx.actions.run(
        executable = program,
        arguments = flags + [source.path, "-o", output.path],
        inputs = [source],
        outputs = [output],
        mnemonic = mnemonic,
        progress_message = message,
    )

def _mlir_library(ctx):
    mlir_opt, translate = ctx.executable.mlir_opt, ctx.file._mlir_translate
    modules, logs = [], []
    for source in ctx.files.srcs:
        verified, lowered, module = [derived_file(ctx, source, suffix) for suffix in (".verified", ".lowered", ".ll")]
        name = source.short_path

        # With their locations kept, errors in lowering point into the source.
        logs.append(verify(ctx, mlir_opt, ["--mlir-print-debuginfo"], source, verified))
        _transform(ctx, mlir_opt, ctx.attr.passes, verified, lowered, "MlirLower", "Lowering " + name)
        _transform(ctx, translate, ["--mlir-to-llvmir"], lowered, module, "MlirTranslate", "Translating " + name)
        modules.append(module)
    return library_providers(ctx, jit_info(ctx, modules, logs, ctx.files._runtime))

mlir_library = rule(
    implementation = _mlir_library,
    doc = "MLIR for the `deps` of a `jit_test`. It can call MLIR's runner utilities, such as `printMemrefF32`.",
    attrs = {
        "srcs": attr.label_list(doc = "MLIR files.", allow_files = [".mlir"]),
        "passes": attr.string_list(
            doc = "Flags for `mlir-opt` that lower each source to the LLVM dialect.",
            default = DEFAULT_MLIR_PASSES,
        ),
        "deps": DEPS_ATTR,
        "mlir_opt": attr.label(
            doc = "The program that verifies and lowers, such as a project's own with its dialects.",
            default = "@mlir//:mlir-opt",
            executable = True,
            cfg = "exec",
            allow_files = True,
        ),
        "_mlir_translate": tool("@mlir//:mlir-translate"),
        "_runtime": attr.label_list(
            default = ["@mlir//:libmlir_c_runner_utils", "@mlir//:libmlir_runner_utils"],
            allow_files = True,
        ),
    },
)
