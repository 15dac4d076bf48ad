"""How code that uses LLVM's headers must be compiled."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_common")
load("//rules/general:host.bzl", "PINNED")

visibility("//rules/...")

BuildInfo = provider(doc = "Which LLVM `@llvm` is.", fields = ["name", "adapted_headers"])

_ANCHOR = "include/llvm/Config/llvm-config.h"
_ADDITIONS = "/assertions/additions/"

def _adapted_headers(ctx, has_assertions):
    """Returns a folder of headers with which a source suits the libraries, whether or not it has NDEBUG."""
    folder = ctx.actions.declare_directory("adapted_headers")
    script, scanner = ctx.file._write_headers, ctx.file._find_layouts
    additions = [] if has_assertions else ctx.files._additions
    ctx.actions.run_shell(
        command = "source " + script.path,
        arguments = ["on" if has_assertions else "off", ctx.label.workspace_root + "/include", folder.path, scanner.path] + [
            word
            for file in additions
            for word in (file.path, file.path.rpartition(_ADDITIONS)[2])
        ],
        inputs = [ctx.file.anchor, script, scanner] + additions,
        outputs = [folder],
        env = {"LC_ALL": "C"},
        execution_requirements = PINNED,
        mnemonic = "LlvmHeaders",
        progress_message = "Adapting LLVM's headers",
    )
    return folder

def _llvm_flags_impl(ctx):
    has_assertions = "ASSERTIONS" in ctx.attr.options
    flags = ["-UNDEBUG" if has_assertions else "-DNDEBUG"] + ([] if "RTTI" in ctx.attr.options else ["-fno-rtti"])
    adapted = [_adapted_headers(ctx, has_assertions)] if ctx.file.anchor else []
    context = cc_common.create_compilation_context(
        defines = depset(ctx.attr.defines),
        required_flags = depset(flags),
        headers = depset(adapted),
        # These are searched before LLVM's own, which are `system_includes`.
        includes = depset([folder.path for folder in adapted]),
    )
    return [CcInfo(compilation_context = context), BuildInfo(name = ctx.attr.llvm, adapted_headers = adapted)]

_llvm_flags = rule(
    implementation = _llvm_flags_impl,
    doc = "Makes dependents agree with the way in which LLVM was built.",
    attrs = {
        "llvm": attr.string(doc = "What to call it in an error."),
        "options": attr.string_list(doc = "Its CMake options `LLVM_ENABLE_*` that are on."),
        "defines": attr.string_list(doc = "Its macros."),
        "anchor": attr.label(doc = "One of its headers, if it has them.", allow_single_file = True),
        "_additions": attr.label(default = "//rules/llvm:assertion_additions"),
        "_find_layouts": attr.label(default = "//rules/llvm:assertions/find_layouts.awk", allow_single_file = True),
        "_write_headers": attr.label(default = "//rules/llvm:assertions/write_headers.sh", allow_single_file = True),
    },
)

def llvm_flags(**attributes):
    """Declares `_llvm_flags` in the BUILD file of an installation."""
    _llvm_flags(anchor = _ANCHOR if native.glob([_ANCHOR], allow_empty = True) else None, **attributes)
