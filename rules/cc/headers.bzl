"""Where the headers of a library are found."""

load("//rules/general:paths.bzl", "normalize")
load("//rules/target:bin_dirs.bzl", "bin_dirs")

visibility("//rules/...")

def _source_and_output_folders(ctx, folder):
    path = normalize(ctx.label.workspace_root + "/" + folder)
    return [path] + [root + "/" + path for root in bin_dirs(ctx)] if path else ["."] + bin_dirs(ctx)

def repository_roots(ctx):
    """Returns the folders from which `#include "pkg/file.h"` finds the sources and outputs of this repository."""
    return _source_and_output_folders(ctx, "")

def include_folders(ctx, includes):
    """Returns the exec paths for `includes`, which are relative to the package."""
    folders = []
    for include in includes:
        folder = normalize(ctx.label.package + "/" + include)
        if folder == None or include.startswith("/"):
            fail("includes: '%s' is outside the repository" % include)
        folders += _source_and_output_folders(ctx, folder)
    return folders

def path_in_repository(file):
    """Returns the path of a source or an output from the root of its repository."""
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def move_headers(ctx, name, headers, strip_include_prefix, include_prefix):
    """Gives `headers` the paths that the two prefixes ask for. Returns the new files and their folders."""
    if not headers or not (strip_include_prefix or include_prefix):
        return [], []
    package = ctx.label.package
    strip = normalize(strip_include_prefix if strip_include_prefix.startswith("/") else package + "/" + strip_include_prefix)
    if strip == None:
        fail("strip_include_prefix: '%s' is outside the repository" % strip_include_prefix)
    prefix = normalize(include_prefix)
    if prefix == None or include_prefix.startswith("/"):
        fail("include_prefix: '%s' must be relative, without leading '..'" % include_prefix)

    root = "_virtual_includes/" + name
    moved = []
    for header in headers:
        path = path_in_repository(header)
        if strip and not path.startswith(strip + "/"):
            fail("strip_include_prefix: the header %s is not under %s" % (path, strip))
        link = ctx.actions.declare_file(normalize("/".join([root, prefix, path[len(strip):]])))
        ctx.actions.symlink(output = link, target_file = header)
        moved.append(link)
    return moved, [normalize("/".join([ctx.bin_dir.path, ctx.label.workspace_root, package, root]))]
