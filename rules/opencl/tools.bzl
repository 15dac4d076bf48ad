"""What the rules that run LLVM's programs share."""

load("//rules/general:paths.bzl", "fit_name")

visibility("//rules/...")

# clang makes paths absolute with $PWD. This one is right wherever an action runs, so no output, not even
# a precompiled header, records the real folder.
CLANG_ENV = {"PWD": "/proc/self/cwd"}

def llvm_program(name):
    """An attribute for one of the programs of @llvm."""
    return attr.label(default = "@llvm//:" + name, executable = True, cfg = "exec", allow_single_file = True)

def scratch_file(ctx, name):
    """Declares an intermediate file, in a folder that only this target uses."""
    folder = fit_name(ctx.label.name.replace("%", "%25").replace("/", "%2F"))
    return ctx.actions.declare_file("_objs/%s/%s" % (folder, fit_name(name)))
