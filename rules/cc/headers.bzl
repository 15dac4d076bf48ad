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

def search_paths(ctx, includes, moved_folders = [], *, headers = [], quote_includes = [], system_includes = []):
    """Returns a target's own search paths, as arguments for `extend_compilation_contexts`.

    `includes` are exec paths, and `moved_folders` are those of `move_headers`. The `headers` of a toolchain are always the system's.
    """
    quoted = repository_roots(ctx) + quote_includes
    if "system_include_paths" in ctx.features or (ctx.label.repo_name and headers and headers[0].in_installation):
        return {"quote_includes": quoted, "includes": moved_folders, "system_includes": system_includes + includes}
    if ctx.label.repo_name and "external_include_paths" in ctx.features:
        # clang would not take a folder for the system's if it were given with `-iquote` too.
        return {"external_includes": quoted + system_includes + includes + moved_folders}
    return {"quote_includes": quoted, "includes": includes + moved_folders, "system_includes": system_includes}

def path_in_repository(file):
    """Returns the path of a source or an output from the root of its repository."""
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def move_headers(ctx, name, headers, strip_include_prefix, include_prefix, textual_headers = []):
    """Gives headers the paths that the two prefixes ask for. Returns the new file of each, as a dict, and their folders.

    A textual header that is not under the prefix stays where it is.
    """
    if not (strip_include_prefix or include_prefix) or not (headers or textual_headers):
        return {}, []
    package = ctx.label.package
    strip = normalize(strip_include_prefix if strip_include_prefix.startswith("/") else package + "/" + strip_include_prefix)
    if strip == None:
        fail("strip_include_prefix: '%s' is outside the repository" % strip_include_prefix)
    prefix = normalize(include_prefix)
    if prefix == None or include_prefix.startswith("/"):
        fail("include_prefix: '%s' must be relative, without leading '..'" % include_prefix)

    root = "_virtual_includes/" + name
    moved = {}
    for header, must_move in ({header: False for header in textual_headers} | {header: True for header in headers}).items():
        path = path_in_repository(header)
        if not strip or path.startswith(strip + "/"):
            moved[header] = ctx.actions.declare_file(normalize("/".join([root, prefix, path[len(strip):]])))
            ctx.actions.symlink(output = moved[header], target_file = header)
        elif must_move:
            fail("strip_include_prefix: the header %s is not under %s" % (path, strip))
    return moved, [normalize("/".join([ctx.bin_dir.path, ctx.label.workspace_root, package, root]))]

def with_moved(headers, moved):
    """Returns `headers`, after the new files that `move_headers` has given them."""
    return [moved[header] for header in headers if header in moved] + headers if moved else headers
