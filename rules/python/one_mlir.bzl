"""Keeps a second MLIR out of a process that has MLIR's Python bindings, which embed their own.

Each copy knows types and dialects by addresses in itself, so the process would crash. An element of
`PyInfo.mlir_copies` is a pair: whether it is one of the bindings, and the target that brings it.
"""

load("//rules/cc:info.bzl", "CcInfo")
load("//rules/llvm:loading.bzl", "PluginInfo")
load(":info.bzl", "PyInfo")

visibility("//rules/...")

def is_mlir_library(file):
    """Whether it is libMLIR or one of its parts, and not the library of the bindings."""
    return file.is_source and file.basename.startswith("libMLIR") and not file.basename.startswith("libMLIRPython")

def files_of(linker_input):
    """Returns a file of each of its libraries."""
    return [each.dynamic_library or each.pic_static_library or each.static_library or each.interface_library for each in linker_input.libraries]

def _linked(label, files):
    return [(False, str(label).lstrip("@"))] if any([is_mlir_library(file) for file in files]) else []

def mlir_in_libraries(label, cc_infos):
    """Returns the copies in the extension module `label`, which links `cc_infos`."""
    inputs = depset(transitive = [info.linking_context.linker_inputs for info in cc_infos])
    return _linked(label, [file for each in inputs.to_list() for file in files_of(each)])

def _has_python_headers(target):
    folders = target[CcInfo].compilation_context.system_includes.to_list() if CcInfo in target else []
    return any([folder.rpartition("/")[2].startswith("python3") for folder in folders])

def _is_module(target):
    files = target[DefaultInfo].files.to_list()
    is_library = PluginInfo not in target and len(files) == 1 and files[0].extension == "so"
    return is_library and (PyInfo in target or _has_python_headers(target))

def mlir_in_data(data):
    """Returns the copies in those targets that are extension modules. A program has a process of its own."""
    return [copy for each in data if _is_module(each) for copy in _linked(each.label, each.default_runfiles.files.to_list())]

def mlir_in_bindings(title):
    """Returns the copy in a package of bindings."""
    return (True, title)

def check_one_mlir(info):
    """Fails if a process that imports all of the `PyInfo` would have the bindings' MLIR and another."""
    copies = info.mlir_copies.to_list()
    bindings = [title for is_bindings, title in copies if is_bindings]
    linked = [title for is_bindings, title in copies if not is_bindings]
    if bindings and linked:
        fail("%s links MLIR and %s has its own, and two copies crash one process: " % (linked[0], bindings[0]) +
             "build that module with mlir_python_extension, for an mlir_python_package")
    if len(bindings) > 1:
        fail("%s and %s are each MLIR's Python bindings, and a process can have only one: " % (bindings[0], bindings[1]) +
             "depend on one mlir_python_package that has all the dialects")
