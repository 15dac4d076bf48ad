"""Builds this folder's C files with clang alone, so that a device library needs no C++ toolchain."""

load("//rules/general:host.bzl", "CLANG_ENV", "LINK_ALIKE", "PINNED")
load(":tools.bzl", "llvm_program")

visibility("//rules/...")

def _c_tool(ctx):
    output = ctx.actions.declare_file(ctx.label.name)
    flags = ["-no-canonical-prefixes", "-s"] + LINK_ALIKE + ctx.attr.flags
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = flags + [file.path for file in ctx.files.srcs] + ["-o", output.path],
        inputs = ctx.files.srcs + ctx.files.hdrs,
        outputs = [output],
        env = CLANG_ENV,
        execution_requirements = PINNED,
        mnemonic = "CcLink",
        progress_message = "Building " + ctx.label.name,
    )
    return [DefaultInfo(executable = output)]

c_tool = rule(
    doc = "Compiles and links a program or a shared library in one step.",
    implementation = _c_tool,
    attrs = {
        "srcs": attr.label_list(doc = "A C file, and the libraries that it calls.", allow_files = True),
        "hdrs": attr.label_list(doc = "What it includes.", allow_files = True),
        "flags": attr.string_list(doc = "Options for clang."),
        "_clang": llvm_program("clang"),
    },
    executable = True,
)
