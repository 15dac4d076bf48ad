"""How code that uses LLVM's headers must be compiled."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_common")

visibility("//rules/...")

BuildInfo = provider(doc = "Which LLVM `@llvm` is.", fields = ["name"])

def _llvm_flags_impl(ctx):
    # LLVM's and MLIR's headers call functions that only a build with assertions has, and leave out
    # bookkeeping that such a build relies on.
    has_assertions = "ASSERTIONS" in ctx.attr.options
    defines = ctx.attr.defines + ([] if has_assertions else ["NDEBUG"])
    flags = (["-UNDEBUG"] if has_assertions else []) + ([] if "RTTI" in ctx.attr.options else ["-fno-rtti"])
    context = cc_common.create_compilation_context(defines = depset(defines), required_flags = depset(flags))
    return [CcInfo(compilation_context = context), BuildInfo(name = ctx.attr.llvm)]

llvm_flags = rule(
    implementation = _llvm_flags_impl,
    doc = "Makes dependents agree with the way in which LLVM was built.",
    attrs = {
        "llvm": attr.string(doc = "What to call it in an error."),
        "options": attr.string_list(doc = "Its CMake options `LLVM_ENABLE_*` that are on."),
        "defines": attr.string_list(doc = "Its macros."),
    },
)
