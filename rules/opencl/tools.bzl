"""LLVM's programs, as attributes and as actions."""

load("//rules/general:words.bzl", "operand")

# clang makes paths absolute with $PWD. This one is right wherever an action runs, so no output, not even
# a precompiled header, records the real folder.
CLANG_ENV = {"PWD": "/proc/self/cwd"}

def llvm_program(name):
    """An attribute for one of the programs of @llvm."""
    return attr.label(default = "@llvm//:" + name, executable = True, cfg = "exec", allow_single_file = True)

def scratch_file(ctx, name):
    """Declares an intermediate file, in a folder that only this target uses."""
    return ctx.actions.declare_file("_objs/%s/%s" % (ctx.label.name.replace("%", "%25").replace("/", "%2F"), name))

def link(ctx, inputs, output):
    """Links all of `inputs`."""
    _llvm_link(ctx, [], inputs, output, "LlvmLink", "Linking %{output}")
    return output

def link_needed(ctx, module, libraries, output):
    """Links what `module` needs of `libraries`, in their order, and makes that part private."""
    options = ["-internalize", "-only-needed"]
    _llvm_link(ctx, options, [module] + libraries, output, "LlvmInternalize", "Internalizing %{output}")
    return output

def _llvm_link(ctx, options, inputs, output, mnemonic, message):
    args = ctx.actions.args()
    args.add_all(options + ["-o", output.path] + [operand(file.path) for file in inputs])
    args.use_param_file("@%s")
    ctx.actions.run(
        executable = ctx.executable._llvm_link,
        arguments = [args],
        inputs = inputs,
        outputs = [output],
        mnemonic = mnemonic,
        progress_message = message,
    )
