"""Where a rule finds generated files when there is a typed target."""

visibility("//rules/...")

def bin_dirs(ctx):
    """The folders to search for generated files, such as headers, nearest first.

    What does not depend on the typed target is built once, outside that target's own folder.

    Args:
      ctx: the rule's context.
    """
    own = ctx.bin_dir.path
    shared = own.partition("/bin/")[0] + "/bin" if "/bin/" in own else own
    return [own] if shared == own else [own, shared]
