"""Links and transforms bitcode, for a rule that has LINK_ATTRS or PASS_ATTRS."""

load("//rules/general:words.bzl", "long_arguments", "operand")
load(":fork_server.bzl", "FORK_SERVER_ATTRS", "through_fork_server")
load(":tools.bzl", "llvm_program", "scratch_file")

visibility("//rules/...")

LINK_ATTRS = FORK_SERVER_ATTRS | {"_llvm_link": llvm_program("llvm-link")}

PASS_ATTRS = FORK_SERVER_ATTRS | {"_opt": llvm_program("opt")}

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
    args = long_arguments(ctx).add_all(options + [operand(file.path) for file in inputs])
    ctx.actions.run(
        executable = ctx.executable._llvm_link,
        arguments = [args, "-o", output.path],
        inputs = inputs,
        outputs = [output],
        mnemonic = mnemonic,
        progress_message = message,
        **through_fork_server(ctx)
    )

def run_passes(ctx, module, passes, name, plugins):
    """Runs opt on `module`, with what `load_plugins` gives for it, and returns the scratch file `name`."""
    output = scratch_file(ctx, name)
    ctx.actions.run(
        executable = ctx.executable._opt,
        arguments = plugins.flags + ["-passes=" + ",".join(passes), module.path, "-o", output.path],
        inputs = [module] + plugins.inputs,
        outputs = [output],
        mnemonic = "LlvmOpt",
        progress_message = "Running opt on %{label}",
        **through_fork_server(ctx)
    )
    return output
