"""Paths, as the OpenCL rules give them to LLVM's programs."""

load("//rules/general:paths.bzl", "normalize")
load("//rules/target:bin_dirs.bzl", "bin_dirs")

visibility("//rules/...")

def join(*parts):
    """Joins paths and resolves their dots. None if the result would climb out of its root."""
    path = normalize("/".join(parts))
    return "." if path == "" else path

def include_folders(ctx):
    """The rule's `includes` as exec paths, among the sources and among the generated files."""
    folders = []
    for include in ctx.attr.includes:
        folder = None if include.startswith("/") else join(ctx.label.package, include)
        if not folder:
            fail("includes: '%s' is outside the repository" % include)
        folder = join(ctx.label.workspace_root, folder)
        folders.append("./" + folder if folder[0] in "-=" else folder)
        folders += [join(root, folder) for root in bin_dirs(ctx)]
    return folders

def path_in_package(file):
    """The path of a source or a generated file below the package that it belongs to."""
    package = [part for part in (file.root.path, file.owner.workspace_root, file.owner.package) if part]
    return file.path[len("/".join(package)):].lstrip("/")
