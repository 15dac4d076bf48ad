"""mlir_python_package: a copy of MLIR's Python bindings under a name of the project's, with its dialects inside."""

load("//rules/cc:defs.bzl", "CcInfo")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:paths.bzl", "runfiles_path")
load("//rules/packages:mlir_bindings.bzl", "MlirBindingsInfo")
load("//rules/python:extension.bzl", "CXX_RUNTIME_ATTRS", "cxx_runtime_runfiles")
load("//rules/python:info.bzl", "PyInfo", "SITE_FOLDER", "merge_py_infos")
load("//rules/python:library.bzl", "LIBRARY_ATTRS", "py_infos_of")
load("//rules/python:one_mlir.bzl", "check_one_mlir", "mlir_in_bindings", "mlir_in_data")
load("//rules/python:program.bzl", "py_binary")
load("//rules/release:tool.bzl", "PATCHELF_ATTRS")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":dialect.bzl", "DialectInfo")
load(":extension.bzl", "LINK_ATTRS", "link_extensions")
load(":folder.bzl", "declare", "new_folder")
load(":versions.bzl", "VERSION_ATTRS", "check_versions")

visibility("//rules/...")

_COMMON = ("tags", "testonly", "visibility", "deprecation", "target_compatible_with")

def _search_path(ctx, module, libraries):
    """Returns how `module` finds the folders of `libraries`, both among runfiles and where it was built."""
    places = []
    for library in libraries:
        for here, there in (runfiles_path(ctx, module), runfiles_path(ctx, library)), (module.path, library.path):
            places.append("$ORIGIN/" + "../" * here.count("/") + there.rpartition("/")[0])
    return ":".join(places)

def _copy_bindings(ctx, folder, bindings):
    """The library that holds MLIR is 100 MB, and stays where it is."""
    origin = bindings.library.dirname.removesuffix("/_mlir_libs")
    paths = [file.path.removeprefix(origin + "/") for file in bindings.modules]
    copies = {path: declare(ctx, folder, path, bindings.title) for path in paths}
    start = copies["_mlir_libs/__init__.py"]
    ctx.actions.run_shell(
        command = "source " + ctx.file._copy_bindings.path,
        arguments = [
            ctx.file._patchelf.path,
            origin,
            start.dirname.removesuffix("/_mlir_libs"),
            _search_path(ctx, start, ctx.files._cxx_runtime + [bindings.library]),
        ] + paths,
        inputs = [bindings.library, ctx.file._copy_bindings, ctx.file._patchelf],
        outputs = copies.values(),
        execution_requirements = PINNED,
        mnemonic = "MlirPythonBindings",
        progress_message = "Copying MLIR's bindings for %{label}",
    )
    ctx.actions.symlink(output = declare(ctx, folder, "_mlir_libs/_named_mlir.py", bindings.title), target_file = ctx.file._named_mlir)

def _write_unless_given(ctx, folder, path, text):
    if path not in folder.sources and path.removesuffix(".py") + "/__init__.py" not in folder.sources:
        ctx.actions.write(declare(ctx, folder, path, "dialects"), text)

def _add_dialect(ctx, folder, target):
    dialect = target[DialectInfo]
    for module in dialect.modules:
        ctx.actions.symlink(output = declare(ctx, folder, "dialects/" + module.basename, str(target.label).lstrip("@")), target_file = module)
    imports = ["from .%s import *\n" % module.basename.removesuffix(".py") for module in dialect.modules]
    _write_unless_given(ctx, folder, "dialects/%s.py" % dialect.name, "".join(imports))

def _package(ctx):
    if MlirBindingsInfo not in ctx.attr.bindings:
        fail("bindings: %s does not have MLIR's Python bindings; name the conda package mlir-python-bindings" % ctx.attr.bindings.label)
    bindings = ctx.attr.bindings[MlirBindingsInfo]
    check_versions(ctx, bindings)

    folder = new_folder(ctx)
    _copy_bindings(ctx, folder, bindings)
    for dialect in ctx.attr.dialects:
        _add_dialect(ctx, folder, dialect)
    loaded = link_extensions(ctx, folder, bindings) if ctx.attr.extensions else []

    # Without it, a package named `mlir` would lose to an installed one.
    _write_unless_given(ctx, folder, "__init__.py", "")

    deps, files = ctx.attr.deps + bindings.py_deps, ctx.files.srcs + folder.outputs
    info = merge_py_infos(
        py_infos_of(deps),
        sources = ctx.files.srcs,
        imports = [folder.parent, SITE_FOLDER],
        mlir_copies = [mlir_in_bindings(str(ctx.label).lstrip("@"))] + mlir_in_data(ctx.attr.data),
        uses_shared_libraries = True,
    )
    check_one_mlir(info)
    runfiles = gather_runfiles(ctx, deps + ctx.attr.extensions, files + loaded + [bindings.library] + ctx.files._cxx_runtime)
    return [
        DefaultInfo(files = depset(files), runfiles = runfiles.merge(cxx_runtime_runfiles(ctx))),
        info,
        coverage_common.instrumented_files_info(ctx, source_attributes = ["srcs"], dependency_attributes = ["data", "deps", "extensions"]),
    ]

mlir_python_package_rule = rule(
    implementation = _package,
    doc = "A Python package that has MLIR's bindings, and the project's dialects and extension modules.",
    attrs = {name: LIBRARY_ATTRS[name] for name in ("data", "deps")} | CXX_RUNTIME_ATTRS | LINK_ATTRS | PATCHELF_ATTRS | VERSION_ATTRS | {
        "bindings": attr.label(doc = "The conda package `mlir-python-bindings`.", mandatory = True),
        "package": attr.string(doc = "The name to import, which may have dots.", mandatory = True),
        "srcs": attr.label_list(doc = "The project's modules and stubs, in the package's folder.", allow_files = [".py", ".pyi"]),
        "dialects": attr.label_list(doc = "`mlir_python_dialect` targets, for `dialects/`.", providers = [DialectInfo]),
        "extensions": attr.label_list(doc = "`mlir_python_extension` targets, for `_mlir_libs/`.", providers = [CcInfo]),
        "_copy_bindings": attr.label(default = Label(":copy_bindings.sh"), allow_single_file = True),
        "_named_mlir": attr.label(default = Label(":named_mlir.py"), allow_single_file = True),
    },
    fragments = ["cpp"],
    provides = [PyInfo],
)

def mlir_python_package(*, name, bindings, package = None, srcs = [], dialects = [], extensions = [], deps = [], data = [], **attributes):
    """A Python package of MLIR's bindings and a project's dialects, for the `deps` of a `py_` rule or of a `py_wheel`.

    `<name>.python` is an interpreter that can import it.

    Args:
      name: the name in its label.
      bindings: the conda package, such as `@deps//mlir-python-bindings`. Its version must be the toolchain's.
      package: the name to import, if not `name`. It may have dots, and is a folder beside the BUILD file.
      srcs: the project's own modules and stubs, in that folder.
      dialects: `mlir_python_dialect` targets. One that has no `dialects/<dialect>.py` in `srcs` gets one.
      extensions: `mlir_python_extension` targets. Each is the module `_mlir_libs.<its name>`.
      deps: the Python libraries that `srcs` import.
      data: files that are needed at run time.
      **attributes: those that every rule has, such as `visibility`.
    """
    mlir_python_package_rule(
        name = name,
        bindings = bindings,
        package = package or name,
        srcs = srcs,
        dialects = dialects,
        extensions = extensions,
        deps = deps,
        data = data,
        **attributes
    )
    common = {key: attributes[key] for key in _COMMON if key in attributes}
    script = Label(":interpreter.py")
    common["tags"] = list(attributes.get("tags") or []) + ["manual"]
    py_binary(name = name + ".python", srcs = [script], main = script, deps = [":" + name], legacy_create_init = 0, **common)
