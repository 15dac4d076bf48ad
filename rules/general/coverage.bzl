"""What a rule tells `pybuild coverage`."""

visibility("//rules/...")

_DEPENDENCIES = ["srcs", "data", "deps", "dynamic_deps", "implementation_deps", "malloc", "shared_libraries"]

def coverage_providers(ctx, sources, metadata = []):
    """Returns a list with the rule's `InstrumentedFilesInfo`, which is empty unless coverage is collected.

    Args:
      ctx: The rule's context.
      sources: The names of the attributes that hold its sources.
      metadata: The files that the counts of a test are read with.
    """
    if not ctx.configuration.coverage_enabled:
        return []
    return [coverage_common.instrumented_files_info(
        ctx,
        source_attributes = sources,
        dependency_attributes = _DEPENDENCIES,
        metadata_files = metadata,
    )]
