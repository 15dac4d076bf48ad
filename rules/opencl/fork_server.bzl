"""Makes LLVM's programs persistent workers, which saves loading LLVM for each of many small steps."""

load("//rules/general:host.bzl", "PINNED")

visibility("//rules/...")

FORK_SERVER_ATTRS = {"_fork_server": attr.label(default = ":fork_server.so", cfg = "exec", allow_single_file = True)}

def through_fork_server(ctx, env = {}, tools = [], requirements = PINNED):
    """Returns arguments of `ctx.actions.run`, for a rule that has FORK_SERVER_ATTRS.

    The command must not end in a response file, whose lines a worker would be sent with their quotes.
    """
    return {
        "env": env | {"LD_PRELOAD": ctx.file._fork_server.path},
        "execution_requirements": requirements | {"supports-workers": "1"},
        "tools": tools + [ctx.file._fork_server],
    }
