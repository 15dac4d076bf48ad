"""Lowers MLIR to LLVM IR. Only this rule refers to @mlir, so only its targets cause that to be fetched."""

load("//rules/cc:sanitizers.bzl", "refuse_sanitizers")
load("//rules/general:host.bzl", "PINNED", "is_pinned_tool", "pinned_if")
load("//rules/llvm:loading.bzl", "load_plugins", "plugins_attribute")
load(":modules.bzl", "DEPS_ATTR", "VERIFY_ATTRS", "derived_file", "jit_info", "library_providers", "tool", "verify")

visibility("//rules/...")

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

def _transform(ctx, program, flags, source, output, mnemonic, message, inputs = [], requirements = PINNED):
    ctx.actions.run(
        executable = program,
        arguments = flags + [source.path, "-o", output.path],
        inputs = [source] + inputs,
        outputs = [output],
        execution_requirements = requirements,
        mnemonic = mnemonic,
        progress_message = message,
    )

def _stages(ctx):
    """Returns the flags of each run of mlir-opt. It takes a plugin's pass only in a pipeline, and a pipeline only alone."""
    if not ctx.attr.plugins:
        return [ctx.attr.passes]
    stages = [[]]
    for flag in ctx.attr.passes:
        if flag.lstrip("-").startswith("pass-pipeline="):
            stages += [[flag], []]
        else:
            stages[-1].append(flag)
    return [stage for stage in stages if stage] or [[]]

def _lower(ctx, source, verified, plugins, requirements):
    module, stages = verified, _stages(ctx)
    for index, flags in enumerate(stages):
        is_last = index == len(stages) - 1
        output = derived_file(ctx, source, ".lowered" if is_last else ".stage%d" % index)
        flags = plugins.flags + flags + ([] if is_last else ["--mlir-print-debuginfo"])
        _transform(ctx, ctx.executable.mlir_opt, flags, module, output, "MlirLower", "Lowering " + source.short_path, plugins.inputs, requirements)
        module = output
    return module

def _mlir_library(ctx):
    refuse_sanitizers(ctx, "MLIR", ["ubsan"])
    mlir_opt, translate = ctx.executable.mlir_opt, ctx.file._mlir_translate
    plugins = load_plugins(ctx, "mlir-opt", all_must_fit = not ctx.attr.shares_plugins)
    requirements = pinned_if(is_pinned_tool(ctx.attr.mlir_opt))
    modules, logs = [], []
    for source in ctx.files.srcs:
        verified, module = derived_file(ctx, source, ".verified"), derived_file(ctx, source, ".ll")
        name = source.short_path

        # With their locations kept, errors in lowering point into the source.
        logs.append(verify(ctx, mlir_opt, plugins.flags + ["--mlir-print-debuginfo"], source, verified, plugins.inputs, requirements))
        lowered = _lower(ctx, source, verified, plugins, requirements)
        _transform(ctx, translate, ["--mlir-to-llvmir"], lowered, module, "MlirTranslate", "Translating " + name)
        modules.append(module)
    return library_providers(ctx, jit_info(ctx, modules, logs, ctx.files._runtime))

mlir_library = rule(
    implementation = _mlir_library,
    doc = "MLIR for the `deps` of a `jit_test`. It can call MLIR's runner utilities, such as `printMemrefF32`.",
    attrs = VERIFY_ATTRS | {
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
        "plugins": plugins_attribute("`llvm_plugin` targets with dialects and passes for `mlir_opt`."),
        "shares_plugins": attr.bool(doc = "Whether some of `plugins` may be for LLVM alone. `jit_test` sets this."),
        "_mlir_translate": tool("@mlir//:mlir-translate"),
        "_runtime": attr.label_list(
            default = ["@mlir//:libmlir_c_runner_utils", "@mlir//:libmlir_runner_utils"],
            allow_files = True,
        ),
    },
)
