"""What the rules that run LLVM's programs share."""

load("//rules/general:host.bzl", "CLANG_ENV", "PINNED")
load("//rules/general:paths.bzl", "fit_name")
load("//rules/general:words.bzl", "operand")

visibility("//rules/...")

SCRIPT_ENV = CLANG_ENV | {"LC_ALL": "C"}

def script(name):
    """An attribute for one of this folder's scripts."""
    return attr.label(default = Label("//rules/opencl:" + name), allow_single_file = True)

def run_script(ctx, script, arguments, tools, execution_requirements = PINNED, **action):
    """Registers an action that runs one of them with bash. An argument is a string or a file."""
    ctx.actions.run(
        executable = "bash",
        arguments = [each if type(each) == "string" else operand(each.path) for each in [script] + arguments],
        tools = [script] + tools,
        env = SCRIPT_ENV,
        execution_requirements = execution_requirements,
        **action
    )

def llvm_program(name):
    """An attribute for one of the programs of @llvm."""
    return attr.label(default = "@llvm//:" + name, executable = True, cfg = "exec", allow_single_file = True)

def scratch_file(ctx, name):
    """Declares an intermediate file, in a folder that only this target uses."""
    folder = fit_name(ctx.label.name.replace("%", "%25").replace("/", "%2F"))
    return ctx.actions.declare_file("_objs/%s/%s" % (folder, fit_name(name)))
