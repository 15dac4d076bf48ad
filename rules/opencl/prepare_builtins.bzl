"""The last step of a library, for which LLVM has no pass: public definitions become linkonce_odr.

A small program does it through LLVM's C API. An LLVM that was built without libLLVM has its IR rewritten
as text, which gives the same module more slowly.
"""

load("//rules/general:host.bzl", "PINNED")
load(":fork_server.bzl", "FORK_SERVER_ATTRS", "through_fork_server")

visibility("//rules/...")

# The BUILD file chooses what this stands for, so that loading the rules asks nothing of LLVM.
PREPARE_BUILTINS_ATTRS = FORK_SERVER_ATTRS | {
    "_prepare_builtins": attr.label(default = ":prepare_builtins_tools", cfg = "exec"),
}

def prepare_builtins(ctx, module, output):
    """Registers the action, for a rule that has PREPARE_BUILTINS_ATTRS."""
    tools = ctx.files._prepare_builtins
    if tools[0].extension == "sh":
        program, arguments, needs = "bash", [tool.path for tool in tools], {"execution_requirements": PINNED, "tools": tools}
    else:
        program, library = tools
        arguments, needs = [], through_fork_server(ctx, {"LD_LIBRARY_PATH": library.dirname}, [library])
    ctx.actions.run(
        executable = program,
        arguments = arguments + [module.path, output.path],
        inputs = [module],
        outputs = [output],
        mnemonic = "PrepareBuiltins",
        progress_message = "Preparing %{output}",
        **needs
    )
