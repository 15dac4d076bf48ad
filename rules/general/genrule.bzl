"""`genrule`: files made by a shell command."""

load(":words.bzl", "shell_path")

visibility("//rules/...")

def _variables(ctx, command, srcs, outs):
    variables = {}
    if "$(SRCS)" in command:
        variables["SRCS"] = " ".join([shell_path(src.path) for src in srcs])
    if "$(OUTS)" in command:
        variables["OUTS"] = " ".join([shell_path(out.path) for out in outs])
    if "$(RULEDIR)" in command or "$(@D)" in command:
        parts = [ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package]
        variables["RULEDIR"] = shell_path("/".join([part for part in parts if part]))
        variables["@D"] = shell_path(outs[0].dirname) if len(outs) == 1 else variables["RULEDIR"]
    for name, files, attribute in (("@", outs, "outs"), ("<", srcs, "srcs")):
        if len(files) == 1:
            variables[name] = shell_path(files[0].path)
        elif "$" + name in command.replace("$$", ""):
            fail("$%s needs exactly one file in '%s', not %d; use $(%s)" % (name, attribute, len(files), attribute.upper()))
    return variables

def _is_stamped(ctx):
    return ctx.configuration.stamp_binaries() if ctx.attr.stamp == -1 else ctx.attr.stamp == 1

def _genrule(ctx):
    attr = ctx.attr
    srcs = ctx.files.srcs
    outs = ctx.outputs.outs
    command = attr.cmd_bash or attr.cmd
    if not command:
        fail("a genrule needs a 'cmd'")
    status = [ctx.info_file, ctx.version_file] if _is_stamped(ctx) else []
    for file in status:
        # Commands that were written for Bazel spell out its path.
        command = command.replace("bazel-out/" + file.basename, file.path)
    if "TMPDIR" in command:
        # Bazel always sets it.
        command = "export TMPDIR=$${TMPDIR:-/tmp}; " + command
    tools = attr.tools + attr.exec_tools + attr.toolchains
    ctx.actions.run_shell(
        command = "set -euo pipefail; " + ctx.expand_make_variables("cmd", command, _variables(ctx, command, srcs, outs)),
        inputs = srcs + status if status else srcs,
        tools = [tool.files for tool in tools] + [tool.files_to_run for tool in tools],
        outputs = outs,
        mnemonic = "Genrule",
        progress_message = (attr.message or "Executing genrule") + " %{label}",
        use_default_shell_env = True,
        execution_requirements = {"local": ""} if attr.local else None,
    )
    runfiles = ctx.runfiles(outs)
    if not attr.executable:
        return DefaultInfo(data_runfiles = runfiles)
    if len(outs) != 1:
        fail("an executable genrule must have exactly one output")
    return DefaultInfo(files = depset(outs), runfiles = runfiles, executable = outs[0])

genrule = rule(
    implementation = _genrule,
    doc = "Makes files with a Bash command.",
    attrs = {
        "srcs": attr.label_list(allow_files = True, doc = "The inputs."),
        "outs": attr.output_list(mandatory = True, allow_empty = False, doc = "The files that it makes."),
        "cmd": attr.string(
            doc = "The command. `$@`, `$<`, `$(SRCS)`, `$(OUTS)`, `$(@D)`, `$(RULEDIR)`, `$(location label)` " +
                  "and Make variables are expanded, with each path quoted where the shell needs it.",
        ),
        "cmd_bash": attr.string(doc = "Takes the place of `cmd`."),
        "cmd_bat": attr.string(doc = "For Windows, so never run."),
        "cmd_ps": attr.string(doc = "For Windows, so never run."),
        "tools": attr.label_list(allow_files = True, cfg = "exec", doc = "Programs that it runs."),
        "exec_tools": attr.label_list(allow_files = True, cfg = "exec", doc = "The same as `tools`."),
        "executable": attr.bool(doc = "Whether its one output is a program that `pybuild run` can start."),
        "local": attr.bool(doc = "The same as the tag `local`."),
        "message": attr.string(doc = "What is shown while it runs."),
        "output_licenses": attr.string_list(doc = "Has no effect on the build."),
        "output_to_bindir": attr.bool(doc = "Has no effect: every output goes to `pybuild-bin`."),
        "stamp": attr.int(
            values = [-1, 0, 1],
            doc = "Whether it may read `pybuild-out/stable-status.txt` and `volatile-status.txt`; -1 follows `--stamp`.",
        ),
    },
)
