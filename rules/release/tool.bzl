"""Runs the programs in tool/, which lay files out and fix their search paths."""

load("//rules/general:host.bzl", "pinned_if")

visibility("//rules/...")

PATCHELF_ATTRS = {"_patchelf": attr.label(default = "@patchelf", allow_single_file = True, cfg = "exec")}

TOOL_ATTRS = PATCHELF_ATTRS | {
    "_python": attr.label(default = "@auditwheel//:python", allow_single_file = True, cfg = "exec"),
    "_tool": attr.label(default = Label(":tool")),
}

def write_description(ctx, kind, fields):
    """Writes `<name>.<kind>.json` for a rule that has `PATCHELF_ATTRS`, and returns it."""
    file = ctx.actions.declare_file("_release/%s.%s.json" % (ctx.label.name, kind))
    ctx.actions.write(file, json.encode(fields | {"label": str(ctx.label).lstrip("@"), "patchelf": ctx.file._patchelf.path}))
    return file

def run_tool(ctx, program, arguments, inputs, outputs, verb, is_pinned):
    """Runs one of the programs, for a rule that has `TOOL_ATTRS`."""
    script = [file for file in ctx.files._tool if file.basename == program][0]
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-B", "-E", "-s", script.path] + arguments,
        inputs = depset(ctx.files._tool + [ctx.file._patchelf], transitive = [inputs]),
        outputs = outputs,
        execution_requirements = pinned_if(is_pinned),
        mnemonic = "Release",
        progress_message = verb + " %{output}",
    )
