"""The rule that stands for a conda package or a wheel. Only generated BUILD files call it."""

load("//rules/cc:info.bzl", "CcInfo", "create_compilation_context", "create_library_to_link", "create_linker_input", "create_linking_context", "merge_cc_infos")
load("//rules/python:environment.bzl", "conda_import")
load("//rules/python:info.bzl", "PyInfo", "SITE_ATTRS", "SITE_FOLDER", "ScriptsInfo", "site_runfiles")
load("//rules/python:one_mlir.bzl", "mlir_in_bindings")
load(":mlir_bindings.bzl", "MlirBindingsInfo")

def _library(file):
    if file.extension == "a":
        return create_library_to_link(static_library = file, pic_static_library = file)
    return create_library_to_link(dynamic_library = file)

def _cc_info(ctx):
    inputs = [create_linker_input(owner = ctx.label, libraries = [_library(file) for file in ctx.files.libraries])]
    own = CcInfo(
        compilation_context = create_compilation_context(
            headers = depset([ctx.file.anchor]),
            defines = depset(ctx.attr.defines),
            system_includes = depset([ctx.label.workspace_root + "/" + folder for folder in ctx.attr.includes]),
        ),
        linking_context = create_linking_context(linker_inputs = depset(inputs if ctx.files.libraries else [])),
    )
    return merge_cc_infos(cc_infos = [own] + [dep[CcInfo] for dep in ctx.attr.cc_deps]) if ctx.attr.cc_deps else own

def _py_info(ctx, imports):
    title = ctx.attr.title
    return PyInfo(
        transitive_sources = depset(),
        imports = depset(imports, transitive = [dep[PyInfo].imports for dep in ctx.attr.py_deps]),
        installed = depset([(title, tuple(ctx.attr.distributions))] if title and ctx.attr.site_packages else []),
        mlir_copies = depset([mlir_in_bindings(ctx.attr.mlir_bindings[MlirBindingsInfo].title)] if ctx.attr.mlir_bindings else []),
    )

def _installed_package(ctx):
    runfiles, imports = ctx.runfiles([ctx.file.anchor]), []
    if ctx.attr.site_packages:
        imports = [ctx.label.repo_name + "/" + ctx.attr.site_packages, SITE_FOLDER]
        runfiles = runfiles.merge(site_runfiles(ctx, {"conda_" + ctx.label.repo_name: file for file in ctx.files.cxx_runtime}))
    if ctx.attr.conda_package:
        imports.append(conda_import(ctx.label.repo_name, ctx.attr.conda_package))
    return [
        DefaultInfo(
            files = depset([ctx.file.anchor]),
            runfiles = runfiles.merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.py_deps]),
        ),
        _cc_info(ctx),
        _py_info(ctx, imports),
        ScriptsInfo(
            scripts = {file.basename: file for file in ctx.files.scripts},
            programs = {file.basename: file for file in ctx.files.programs},
        ),
    ] + ([ctx.attr.mlir_bindings[MlirBindingsInfo]] if ctx.attr.mlir_bindings else [])

installed_package = rule(
    implementation = _installed_package,
    doc = "An installed package, as a C++ library, a Python library and data. Folders are relative to the repository.",
    attrs = SITE_ATTRS | {
        "anchor": attr.label(
            allow_single_file = True,
            mandatory = True,
            doc = "Any file of the installation. An action that has it sees all the rest.",
        ),
        "title": attr.string(doc = "What to call it in a message."),
        "conda_package": attr.string(doc = "Its name, if it is one."),
        "distributions": attr.string_list(doc = "The names by which pip knows its modules."),
        "mlir_bindings": attr.label(providers = [MlirBindingsInfo], doc = "MLIR's Python bindings, if it has or needs them."),
        "includes": attr.string_list(doc = "Folders of headers."),
        "defines": attr.string_list(doc = "Macros for its dependents."),
        "libraries": attr.label_list(allow_files = True, doc = "The libraries to link, in order."),
        "cc_deps": attr.label_list(providers = [CcInfo], doc = "Libraries that are built from its sources."),
        "site_packages": attr.string(doc = "The folder of its Python modules."),
        "cxx_runtime": attr.label(allow_single_file = True, doc = "The libstdc++ that those modules need."),
        "py_deps": attr.label_list(providers = [PyInfo], doc = "The wheels that it needs."),
        "scripts": attr.label_list(allow_files = True, doc = "Its console scripts."),
        "programs": attr.label_list(allow_files = True, doc = "Its programs that are not in Python."),
    },
    provides = [CcInfo, PyInfo],
)
