"""py_extension: a Python module that is written in C or C++."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_binary")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":info.bzl", "PyInfo", "SITE_ATTRS", "SITE_FOLDER", "merge_py_infos", "site_runfiles")
load(":library.bzl", "LIBRARY_ATTRS", "import_folders", "py_infos_of")
load(":one_mlir.bzl", "mlir_in_libraries")

visibility("//rules/...")

CXX_RUNTIME_ATTRS = SITE_ATTRS | {"_cxx_runtime": attr.label(default = Label("//rules/python/cxx_runtime"))}

def cxx_runtime_runfiles(ctx):
    """Returns what makes Python load the toolchain's libstdc++, for a rule that has `CXX_RUNTIME_ATTRS`."""
    return site_runfiles(ctx, {"toolchain": file for file in ctx.files._cxx_runtime})

def _py_module(ctx):
    runfiles = gather_runfiles(ctx, [ctx.attr.module] + ctx.attr.deps, ctx.files.module)
    return [
        DefaultInfo(files = depset(ctx.files.module), runfiles = runfiles.merge(cxx_runtime_runfiles(ctx))),
        merge_py_infos(
            py_infos_of(ctx.attr.deps),
            imports = import_folders(ctx) + [SITE_FOLDER],
            mlir_copies = mlir_in_libraries(ctx.label, [dep[CcInfo] for dep in ctx.attr.cc_deps if CcInfo in dep]),
            uses_shared_libraries = True,
        ),
    ]

py_module = rule(
    implementation = _py_module,
    doc = "Makes a Python library of a shared library.",
    attrs = {name: LIBRARY_ATTRS[name] for name in ("data", "deps", "imports")} | CXX_RUNTIME_ATTRS | {
        "module": attr.label(mandatory = True, doc = "The shared library."),
        "cc_deps": attr.label_list(allow_files = True, doc = "The C++ libraries that it links."),
    },
    provides = [PyInfo],
)

def py_extension(*, name, deps = [], py_deps = [], imports = [], data = [], copts = [], **attributes):
    """A Python module in C or C++, for the `deps` of a `py_` rule. Its output is `<name>.so`.

    Args:
      name: the name of the module, as in `PYBIND11_MODULE(name, m)` or `NB_MODULE(name, m)`.
      deps: C++ libraries, with pybind11 or nanobind among them if it uses one, such as `@pypi//nanobind`.
        Python's headers are always there.
      py_deps: the Python libraries that it imports.
      imports: folders of the package to add to `sys.path`, as in `py_library`.
      data: files that are needed at run time.
      copts: flags for the compiler. They follow `-fvisibility=hidden`.
      **attributes: those of `cc_binary`, such as `srcs`.
    """
    common = {key: attributes[key] for key in ("tags", "testonly", "visibility", "deprecation") if key in attributes}
    cc_binary(
        name = name + ".so",
        deps = deps + [Label("//rules/python/cc:headers")],
        copts = ["-fvisibility=hidden"] + copts,
        linkshared = True,
        **attributes
    )
    py_module(name = name, module = name + ".so", cc_deps = deps, deps = py_deps, imports = imports, data = data, **common)
