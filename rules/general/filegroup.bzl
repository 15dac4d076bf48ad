"""`filegroup`: a name for a set of files."""

load(":checked_outputs.bzl", "with_dependencies")

visibility("//rules/...")

def _runnable(ctx, runfiles):
    """Returns providers that have the runfiles of the programs in `srcs` laid out, so that they start."""
    if not runfiles.files or ctx.attr.output_group:
        return []
    programs, _ = ctx.resolve_tools(tools = [src for src in ctx.attr.srcs if src.files_to_run.executable])
    return [OutputGroupInfo(**with_dependencies(ctx.attr.srcs, programs.to_list()))]

def _filegroup(ctx):
    if ctx.attr.output_group:
        groups = [src[OutputGroupInfo] for src in ctx.attr.srcs if OutputGroupInfo in src]
        sets = [group[ctx.attr.output_group] for group in groups if ctx.attr.output_group in group]
    else:
        sets = [src.files for src in ctx.attr.srcs]
    files = depset(transitive = sets)

    # A group of one file can stand in for it as a tool.
    only = ctx.attr.srcs[0].files_to_run.executable if len(sets) == 1 and not ctx.attr.output_group else None
    runfiles = ctx.runfiles(collect_default = True)
    return [DefaultInfo(
        files = files,
        default_runfiles = runfiles,
        data_runfiles = ctx.runfiles(transitive_files = files, collect_data = True),
        executable = only,
    )] + _runnable(ctx, runfiles)

filegroup = rule(
    implementation = _filegroup,
    doc = "Gives one name to a set of files.",
    attrs = {
        "srcs": attr.label_list(allow_files = True, doc = "The files, and rules that stand for their outputs."),
        "data": attr.label_list(allow_files = True, doc = "Files that these need at run time."),
        "output_group": attr.string(doc = "Takes this output group of `srcs` instead of their default outputs."),
    },
)
