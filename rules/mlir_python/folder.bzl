"""The folder of an `mlir_python_package`, in which sources and outputs lie side by side."""

load("//rules/general:paths.bzl", "normalize", "runfiles_path")

visibility("//rules/...")

def _is_identifier(word):
    return word.replace("_", "a").isalnum() and not word[0].isdigit()

def new_folder(ctx):
    """Returns the folder of the attribute `package`, with `srcs` in it.

    Returns:
      A struct: its `path` in the BUILD file's folder, the runfiles path of that `parent`, the paths in it of the
      `sources`, the `outputs`, and for each path the one of `owners` that put it there.
    """
    words = ctx.attr.package.split(".")
    if not all([_is_identifier(word) for word in words]):
        fail("package: Python cannot import '%s'; give a name such as my_dialect" % ctx.attr.package)
    if words[0] == "mlir" and len(words) > 1:
        fail("package: '%s' cannot be below mlir, which is a second name of the package itself" % ctx.attr.package)
    path = "/".join(words)
    parent = normalize((ctx.label.repo_name or ctx.workspace_name) + "/" + ctx.label.package)
    start, sources = "%s/%s/" % (parent, path), []
    for file in ctx.files.srcs:
        if not runfiles_path(ctx, file).startswith(start):
            fail("srcs: %s is not in the package's folder, %s/; put it in a py_library of `deps`" % (file.short_path, path))
        sources.append(runfiles_path(ctx, file).removeprefix(start))
    return struct(path = path, parent = parent, sources = sources, outputs = [], owners = {source: "srcs" for source in sources})

def declare(ctx, folder, path, owner):
    """Returns a new output at `path` in the folder. `owner` says who wants it there."""
    if path in folder.owners:
        fail("%s/%s comes from both %s and %s" % (folder.path, path, folder.owners[path], owner))
    folder.owners[path] = owner
    folder.outputs.append(ctx.actions.declare_file(folder.path + "/" + path))
    return folder.outputs[-1]
