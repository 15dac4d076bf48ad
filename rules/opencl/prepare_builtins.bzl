"""The last step of a library, for which LLVM has no pass: public definitions become linkonce_odr.

A small program does it through LLVM's C API. An LLVM that was built without libLLVM has its IR rewritten
as text, which gives the same module more slowly.
"""

load("@llvm//:version.bzl", "LIBRARIES", "PROGRAMS")
load(":tools.bzl", "CLANG_ENV", "llvm_program")

_HAS_LIBRARY = "libLLVM" in LIBRARIES

_LIBRARY = attr.label(default = "@llvm//:libLLVM", cfg = "exec", allow_single_file = True)

PREPARE_BUILTINS_ATTRS = {
    "_libllvm": _LIBRARY,
    "_prepare_builtins": attr.label(default = ":prepare-builtins", executable = True, cfg = "exec"),
} if _HAS_LIBRARY else {
    "_llvm_as": llvm_program("llvm-as"),
    "_llvm_dis": llvm_program("llvm-dis"),
    "_prepare_builtins": attr.label(default = ":prepare_builtins.sh", allow_single_file = True),
}

def prepare_builtins(ctx, module, output):
    """Registers the action, for a rule that has PREPARE_BUILTINS_ATTRS."""
    if _HAS_LIBRARY:
        program, arguments, tools = ctx.executable._prepare_builtins, [], [ctx.file._libllvm]
        env = {"LD_LIBRARY_PATH": ctx.file._libllvm.dirname}
    else:
        tools = [ctx.file._prepare_builtins, ctx.executable._llvm_dis, ctx.executable._llvm_as]
        program, arguments, env = "bash", [tool.path for tool in tools], {}
    ctx.actions.run(
        executable = program,
        arguments = arguments + [module.path, output.path],
        inputs = [module] + tools,
        outputs = [output],
        env = env,
        mnemonic = "PrepareBuiltins",
        progress_message = "Preparing %{output}",
    )

def _program_impl(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    linker = ["-fuse-ld=lld"] if "ld.lld" in PROGRAMS else []
    flags = ["-no-canonical-prefixes", "-Wl,--allow-shlib-undefined", "-s"] + linker
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = flags + [ctx.file.src.path, ctx.file._libllvm.path, "-o", program.path],
        inputs = [ctx.file.src, ctx.file._libllvm],
        outputs = [program],
        env = CLANG_ENV | {"PATH": "/usr/bin:/bin"},
        mnemonic = "CcLink",
        progress_message = "Building prepare-builtins",
    )
    return [DefaultInfo(executable = program)]

prepare_builtins_program = rule(
    doc = "Builds a C file against libLLVM.",
    implementation = _program_impl,
    attrs = {
        "src": attr.label(doc = "The C file.", allow_single_file = [".c"]),
        "_clang": llvm_program("clang"),
        "_libllvm": _LIBRARY,
    },
    executable = True,
)
