"""TableGen files, and the folders in which `include` finds them."""

load("//rules/general:paths.bzl", "normalize")
load("//rules/target:bin_dirs.bzl", "bin_dirs")

visibility("//rules/...")

TdInfo = provider(
    doc = "TableGen files, with the fields that LLVM's own Bazel rules give them.",
    fields = {
        "transitive_sources": "A depset of the files, with those of `deps`.",
        "transitive_includes": "A depset of the folders for `-I`, as exec paths.",
    },
)

INCLUDES_ATTR = attr.string_list(
    doc = "Folders in which `include` looks: relative to the package, or to the repository with a leading `/`.",
)

DEPS_ATTR = attr.label_list(
    doc = "`td_library` targets, such as `@mlir//:td_files`, or any target that has .td files.",
    allow_files = True,
)

def _include_folders(ctx, include):
    """An entry may climb above its repository, as to reach another. Above the execution root no input lies."""
    folder = "/".join([ctx.label.workspace_root, "" if include.startswith("/") else ctx.label.package, include])
    if normalize(folder) == None:
        ctx.warn("includes: '%s' has no effect: it leads out of the workspace" % include)
        return []
    return [normalize(root + "/" + folder) or "." for root in [""] + bin_dirs(ctx)]

def td_info(ctx, sources, includes):
    """Returns the `TdInfo` of `sources` and of the rule's `deps`. Its own `includes` are searched first."""
    deps = ctx.attr.deps
    return TdInfo(
        transitive_sources = depset(
            sources,
            transitive = [dep[TdInfo].transitive_sources if TdInfo in dep else dep.files for dep in deps],
        ),
        transitive_includes = depset(
            [folder for include in includes for folder in _include_folders(ctx, include)],
            transitive = [dep[TdInfo].transitive_includes for dep in deps if TdInfo in dep],
            order = "preorder",
        ),
    )

def _td_library(ctx):
    info = td_info(ctx, ctx.files.srcs, ctx.attr.includes)
    files = info.transitive_sources
    return [DefaultInfo(files = files, runfiles = ctx.runfiles(transitive_files = files)), info]

td_library = rule(
    implementation = _td_library,
    doc = "TableGen files that others include.",
    attrs = {
        "srcs": attr.label_list(doc = "The files.", allow_files = True),
        "includes": INCLUDES_ATTR,
        "deps": DEPS_ATTR,
    },
    provides = [TdInfo],
)
