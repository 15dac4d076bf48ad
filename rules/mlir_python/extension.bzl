"""mlir_python_extension, and how a package links its extension modules against the bindings' MLIR."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_common", "cc_library")
load("//rules/cc:info.bzl", "create_library_to_link", "create_linker_input")
load("//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS", "find_toolchain", "link")
load("//rules/general:host.bzl", "PINNED")
load("//rules/opencl:tools.bzl", "llvm_program")
load("//rules/python:interpreter.bzl", "INTERPRETER_ATTRS", "InterpreterInfo")
load("//rules/python:one_mlir.bzl", "files_of", "is_mlir_library")
load(":folder.bzl", "declare")

visibility("//rules/...")

LINK_ATTRS = TOOLCHAIN_ATTRS | INTERPRETER_ATTRS | {
    "_check_symbols": attr.label(default = Label(":check_symbols.sh"), allow_single_file = True),
    "_readelf": llvm_program("llvm-readelf"),
}

def mlir_python_extension(*, name, deps = [], **attributes):
    """A Python module in C++, for the `extensions` of an `mlir_python_package`, which links it.

    Args:
      name: the name of the module, as in `PYBIND11_MODULE(name, m)`.
      deps: C++ libraries: pybind11, and the dialect's own, which depend on `@mlir//:MLIR` as usual.
        Python's and MLIR's headers are always there.
      **attributes: those of `cc_library`, such as `srcs`.
    """

    # Unlike a `py_extension` it hides nothing, since it must share the variables by which MLIR knows types.
    cc_library(
        name = name,
        deps = deps + [Label("//rules/mlir_python/runtime")],
        alwayslink = True,
        linkstatic = True,
        **attributes
    )

def _linking(parts):
    return CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset(parts)))

def _loading(ctx, files):
    return _linking([create_linker_input(owner = ctx.label, libraries = [create_library_to_link(dynamic_library = file) for file in files])])

def _without_mlir(ctx, bindings):
    """Returns the code of the extensions and their dependencies, less the toolchain's LLVM and MLIR."""
    parts = cc_common.merge_cc_infos(cc_infos = [each[CcInfo] for each in ctx.attr.extensions]).linking_context.linker_inputs.to_list()
    parts = [part for part in parts if part.owner.repo_name not in ("llvm", "mlir")]
    for part in parts:
        if any([is_mlir_library(file) for file in files_of(part)]):
            fail("extensions: %s links a second MLIR beside that of %s: depend on @mlir//:MLIR in its place" % (part.owner, bindings.title))
    return _linking(parts)

def _check(ctx, toolchain, bindings, deps):
    """Returns a file that exists if Python will be able to load the modules."""
    python = ctx.attr._interpreter[InterpreterInfo]
    libpython = "%s/lib/libpython%s.so" % (python.program.owner.workspace_root, python.version)

    # A sanitizer's symbols come from the program, so they are missing here in any case.
    is_sanitized = any([name.endswith("san") for name in ctx.features])
    linkopts = [libpython] + ([] if is_sanitized else ["-Wl,--no-undefined"])
    whole = ctx.actions.declare_file("_objs/%s/against_the_bindings.so" % ctx.label.name)
    loaded = link(ctx, toolchain, whole, [], deps, linkopts = linkopts, inputs = [python.program], shared = True)

    check = ctx.actions.declare_file("_objs/%s/checked" % ctx.label.name)
    modules = " ".join([_module_name(each) for each in ctx.attr.extensions])
    libraries = [file for file in loaded if file.owner.repo_name != "llvm" and file not in bindings.libraries]
    ctx.actions.run_shell(
        command = "source " + ctx.file._check_symbols.path,
        arguments = [ctx.file._readelf.path, check.path, bindings.library.path, whole.path, modules] + [file.path for file in libraries],
        inputs = [whole, bindings.library, ctx.file._check_symbols] + libraries,
        tools = [ctx.file._readelf],
        outputs = [check],
        execution_requirements = PINNED,
        mnemonic = "MlirPythonSymbols",
        progress_message = "Checking the extensions of %{label}",
    )
    return check

def _module_name(extension):
    return extension.label.name.rpartition("/")[2]

def link_extensions(ctx, folder, bindings):
    """Links the `extensions` of a rule that has `LINK_ATTRS`.

    All their code goes into one library, so that a dialect that two of them use exists once. Each module is an
    empty library that loads this one, where Python then finds its `PyInit_` function.

    Args:
      ctx: The rule's context.
      folder: That of the package.
      bindings: An `MlirBindingsInfo`.

    Returns:
      The files that they load.
    """
    toolchain, mlir = find_toolchain(ctx), _loading(ctx, bindings.libraries)
    deps = [_without_mlir(ctx, bindings), mlir]
    check = _check(ctx, toolchain, bindings, deps)
    code = declare(ctx, folder, "_mlir_libs/lib%s.so" % ctx.attr.package.replace(".", "_"), "extensions")
    loaded = link(ctx, toolchain, code, [], deps, inputs = [check], shared = True)
    for extension in ctx.attr.extensions:
        module = declare(ctx, folder, "_mlir_libs/%s.so" % _module_name(extension), str(extension.label).lstrip("@"))

        # MLIR comes first, so that what its headers define inline is MLIR's for all, as it is in a program.
        link(ctx, toolchain, module, [], [_loading(ctx, bindings.libraries + [code])], shared = True)
    return loaded
