"""The parts of a conda package of MLIR's Python bindings. Only generated BUILD files call the rule."""

load("//rules/python:info.bzl", "PyInfo")

MlirBindingsInfo = provider(
    doc = "MLIR's Python bindings, as they are installed.",
    fields = {
        "title": "What to call them in a message.",
        "version": "MLIR's, such as `19.1.7`.",
        "modules": "A list of the modules, extension modules and stubs of the package `mlir`.",
        "library": "libMLIRPythonCAPI, which holds all of MLIR and its C API.",
        "libraries": "A list of that, and of the libLLVM that it loads.",
        "py_deps": "The targets of the Python packages that they import.",
    },
)

def _mlir_bindings(ctx):
    return MlirBindingsInfo(
        title = ctx.attr.title,
        version = ctx.attr.version,
        modules = ctx.files.modules,
        library = ctx.files.libraries[0],
        libraries = ctx.files.libraries,
        py_deps = ctx.attr.py_deps,
    )

mlir_bindings = rule(
    implementation = _mlir_bindings,
    doc = "Gives an `MlirBindingsInfo`, whose fields are its attributes.",
    attrs = {
        "title": attr.string(mandatory = True),
        "version": attr.string(mandatory = True),
        "modules": attr.label_list(allow_files = True),
        "libraries": attr.label_list(allow_files = True, mandatory = True),
        "py_deps": attr.label_list(providers = [PyInfo]),
    },
    provides = [MlirBindingsInfo],
)
