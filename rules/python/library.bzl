"""py_library."""

load("//rules/cc:info.bzl", "CcInfo")
load("//rules/general:coverage.bzl", "coverage_providers")
load("//rules/general:paths.bzl", "normalize")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":info.bzl", "PyInfo", "merge_py_infos")
load(":one_mlir.bzl", "mlir_in_data")

visibility("//rules/...")

LIBRARY_ATTRS = {
    "srcs": attr.label_list(allow_files = [".py"], doc = "The modules."),
    "deps": attr.label_list(
        providers = [[PyInfo], [CcInfo]],
        doc = "The libraries that they import. A `cc_binary` with `linkshared` may be an extension module.",
    ),
    "data": attr.label_list(allow_files = True, doc = "Files and programs that are needed at run time."),
    "imports": attr.string_list(doc = "Folders of the package to add to `sys.path`, here and in all dependents."),
    "srcs_version": attr.string(default = "PY3", values = ["PY3", "PY3ONLY", "PY2AND3"], doc = "Python 2 is refused."),
}

def import_folders(ctx):
    """Returns the attribute `imports`, as paths from the root of the runfiles."""
    paths = []
    for folder in ctx.attr.imports:
        path = normalize("/".join([ctx.label.repo_name or ctx.workspace_name, ctx.label.package, folder]))
        if path == None or folder.startswith("/"):
            fail("imports: '%s' is outside the runfiles" % folder)
        paths.append(path)
    return paths

def _of_native_library(target):
    files = target[DefaultInfo].files.to_list()
    return merge_py_infos([], mlir_copies = mlir_in_data([target]), uses_shared_libraries = _has_shared_library(files))

def _has_shared_library(files):
    return any([file.extension == "so" for file in files])

def py_infos_of(deps):
    """Returns a `PyInfo` for each target of the attribute `deps`."""
    return [dep[PyInfo] if PyInfo in dep else _of_native_library(dep) for dep in deps]

def py_info(ctx, deps):
    """Returns the `PyInfo` of a rule that has `LIBRARY_ATTRS` and depends on the targets `deps`."""
    return merge_py_infos(
        py_infos_of(deps),
        sources = ctx.files.srcs,
        imports = import_folders(ctx),
        mlir_copies = mlir_in_data(ctx.attr.data),
        uses_shared_libraries = _has_shared_library(ctx.files.data),
    )

def _py_library(ctx):
    runfiles = gather_runfiles(ctx, ctx.attr.deps, ctx.files.srcs)
    providers = [DefaultInfo(files = depset(ctx.files.srcs), runfiles = runfiles), py_info(ctx, ctx.attr.deps)]
    return providers + coverage_providers(ctx, ["srcs"])

py_library = rule(
    implementation = _py_library,
    doc = "Python modules for others to import.",
    attrs = LIBRARY_ATTRS,
    provides = [PyInfo],
)
