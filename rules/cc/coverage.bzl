"""Clang's source-based coverage."""

load("//rules/general:coverage.bzl", "coverage_providers")

visibility("//rules/...")

def coverage_flags(ctx, toolchain, deps):
    """Returns the flags that instrument the target's sources, if they are to be.

    Inline code of the headers of `deps` is compiled here, so it is enough that one of those is measured.
    """
    if not toolchain.coverage_tools:
        return []
    is_test = hasattr(ctx.attr, "shard_count")
    if is_test or ctx.coverage_instrumented() or any([ctx.coverage_instrumented(dep) for dep in deps]):
        return ["-fprofile-instr-generate", "-fcoverage-mapping"]
    return []

def clang_coverage(ctx, toolchain, objects, moved_headers = []):
    """Is `coverage_providers`, for a rule that compiles `objects`.

    Args:
      ctx: The rule's context.
      toolchain: A `CcToolchainInfo`.
      objects: The instrumented objects or programs, each of which says what its counters stand for.
      moved_headers: Pairs of a header under the path by which it is included, and the source itself.
    """
    if not toolchain.coverage_tools:
        return []
    metadata = objects + toolchain.coverage_tools
    if moved_headers:
        names = ctx.actions.declare_file(ctx.label.name + ".source_names")
        ctx.actions.write(names, "".join(["%s\t%s\n" % (link.path, header.path) for link, header in moved_headers]))
        metadata.append(names)
    return coverage_providers(ctx, ["srcs", "hdrs", "textual_hdrs"], metadata)
