"""py_console_script_binary."""

load("//rules/shell:runfiles.bzl", "PROGRAM_ATTRS", "gather_runfiles", "run_environment")
load(":info.bzl", "PyInfo", "ScriptsInfo")
load(":program.bzl", "LAUNCHER_ATTRS", "python_program")
load(":version.bzl", "to_python_version")

def _py_console_script_binary(ctx):
    wheel, deps = ctx.attr.pkg[ScriptsInfo], [ctx.attr.pkg] + ctx.attr.deps
    name = ctx.attr.script or ctx.label.name
    if name in wheel.scripts:
        return python_program(ctx, wheel.scripts[name], deps = deps)
    if name not in wheel.programs:
        known = ", ".join(wheel.scripts.keys() + wheel.programs.keys()) or "none"
        fail("the wheel has no script '%s'; it has %s" % (name, known))
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = wheel.programs[name])
    return [DefaultInfo(executable = program, runfiles = gather_runfiles(ctx, deps)), run_environment(ctx)]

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
