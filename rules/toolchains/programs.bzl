"""Gives the programs and libraries of a toolchain repository their labels."""

def _missing_impl(ctx):
    fail("%s has no %s; install it there, or use the pinned toolchain" % (ctx.attr.toolchain, ctx.label.name))

_missing = rule(
    doc = "Stands for a file that this installation lacks, and fails only if something needs it.",
    implementation = _missing_impl,
    attrs = {"toolchain": attr.string(doc = "What to call the installation.")},
    executable = True,
)

def toolchain_files(toolchain, found, expected, borrowed = {}):
    """Declares a label for each file.

    Args:
      toolchain: what to call the installation in an error.
      found: paths in the repository, by the name of their label.
      expected: names that get a label even if they were not found.
      borrowed: labels in other repositories, by the name that is to stand for each here.
    """
    native.exports_files({path: None for path in found.values()}.keys())
    found = found | borrowed
    for name, path in found.items():
        native.alias(name = name, actual = path)
    for name in expected:
        if name not in found:
            _missing(name = name, toolchain = toolchain, tags = ["manual"])
