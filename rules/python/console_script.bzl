"""py_console_script_binary."""

load("//rules/shell:runfiles.bzl", "PROGRAM_ATTRS")
load(":info.bzl", "PyInfo", "ScriptsInfo")
load(":program.bzl", "LAUNCHER_ATTRS", "python_program")
load(":version.bzl", "to_python_version")

def _py_console_script_binary(ctx):
    wheel, deps = ctx.attr.pkg[ScriptsInfo], [ctx.attr.pkg] + ctx.attr.deps
    name = ctx.attr.script or ctx.label.name
    commands = wheel.scripts | wheel.programs
    if name not in commands:
        fail("the wheel has no script '%s'; it has %s" % (name, ", ".join(commands.keys()) or "none"))
    return python_program(ctx, commands[name], deps = deps, is_native = name in wheel.programs)

py_console_script_binary = rule(
    implementation = _py_console_script_binary,
    doc = "A command that a wheel installs, for `tools` and `pybuild run`.",
    attrs = LAUNCHER_ATTRS | PROGRAM_ATTRS | {
        "pkg": attr.label(mandatory = True, providers = [PyInfo, ScriptsInfo], doc = "The wheel, such as `@pypi//black`."),
        "script": attr.string(doc = "The command, if it is not `name`."),
    },
    cfg = to_python_version,
    executable = True,
)
