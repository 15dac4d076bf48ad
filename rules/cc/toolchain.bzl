"""pybuild's own clang, for rules that call it themselves. They do not use a registered `cc_toolchain`.

    def _program(ctx):
        toolchain = find_toolchain(ctx)
        deps = [dep[CcInfo] for dep in ctx.attr.deps]
        context = compilation_context(ctx, deps, headers = ctx.files.hdrs)
        module = ctx.actions.declare_file(ctx.label.name + ".bc")
        compile_source(ctx, toolchain, ctx.file.src, module, context, flags = ["-emit-llvm"])
        program = ctx.actions.declare_file(ctx.label.name)
        loaded = link(ctx, toolchain, program, [module], deps)
        return [DefaultInfo(executable = program, runfiles = ctx.runfiles(loaded))]

    program = rule(_program, attrs = {...} | TOOLCHAIN_ATTRS, fragments = ["cpp"], executable = True)
"""

load(":compile.bzl", _compile_flags = "compile_flags", _compile_source = "compile_source", _include_flags = "include_flags")
load(":flags.bzl", _CcToolchainInfo = "CcToolchainInfo")
load(":headers.bzl", "repository_roots")
load(":info.bzl", "extend_compilation_contexts")
load(":link.bzl", _link = "link")

CcToolchainInfo = _CcToolchainInfo
compile_flags = _compile_flags
compile_source = _compile_source
include_flags = _include_flags
link = _link

TOOLCHAIN_ATTRS = {"_cc_toolchain": attr.label(default = Label("//rules/cc:toolchain"))}

def find_toolchain(ctx):
    """Returns the `CcToolchainInfo` of a rule that has `TOOLCHAIN_ATTRS`."""
    return ctx.attr._cc_toolchain[CcToolchainInfo]

def compilation_context(ctx, deps, *, headers = [], defines = []):
    """Returns the `CompilationContext` for sources that have `headers` and `deps`, a list of `CcInfo`."""
    return extend_compilation_contexts(
        [dep.compilation_context for dep in deps],
        private_headers = headers,
        local_defines = defines,
        quote_includes = repository_roots(ctx),
    )
