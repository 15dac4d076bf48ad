"""The rule that stands for a conda package or a wheel. Only generated BUILD files call it."""

load("//rules/cc:info.bzl", "CcInfo", "create_compilation_context", "create_library_to_link", "create_linker_input", "create_linking_context", "merge_cc_infos")
load("//rules/general:host.bzl", "PINNED")
load("//rules/python:environment.bzl", "conda_import")
load("//rules/python:info.bzl", "PyInfo", "SITE_ATTRS", "SITE_FOLDER", "ScriptsInfo", "site_runfiles")
load("//rules/python:one_mlir.bzl", "mlir_in_bindings")
load(":mlir_bindings.bzl", "MlirBindingsInfo")

def _in_repository(ctx, flags):
    return [flag.replace("%{root}", ctx.label.workspace_root) for flag in flags]

def _library(ctx, file):
    path = file.path.removeprefix(ctx.label.workspace_root + "/")
    if file.extension == "a":
        return create_library_to_link(static_library = file, pic_static_library = file, alwayslink = path in ctx.attr.whole)
    if path not in ctx.attr.as_needed:
        return create_library_to_link(dynamic_library = file)

    # No flag can stand between the libraries of a link, so a linker script says it.
    script = ctx.actions.declare_file("lib%s_%s_%s" % (ctx.label.package, ctx.label.name, file.basename))
    ctx.actions.write(script, 'SEARCH_DIR("%s")\nINPUT(AS_NEEDED(-l:%s))\n' % (file.dirname, file.basename))
    return create_library_to_link(dynamic_library = file, interface_library = script)

def _messages(ctx):
    """Returns a header whose making says what is amiss, if anything is.

    A rule is not told what it is needed for, and only C and C++ are to hear of this.
    """
    messages = ctx.attr.cc_errors or ["WARNING: " + each for each in ctx.attr.cc_warnings]
    if not messages:
        return []
    text, header = [ctx.actions.declare_file(ctx.label.name + suffix) for suffix in (".messages", ".checked.h")]
    ctx.actions.write(text, "\n".join(messages) + "\n")
    ctx.actions.run_shell(
        command = 'echo "$(<"$1")" >&2; ' + ("exit 1" if ctx.attr.cc_errors else ': >"$2"'),
        arguments = [text.path, header.path],
        inputs = [text],
        outputs = [header],
        execution_requirements = PINNED,
        mnemonic = "PkgConfig",
        progress_message = "Reading the pkg-config files of " + ctx.label.package,
    )
    return [header]

def _linker_inputs(ctx, checked):
    flags = _in_repository(ctx, ctx.attr.linkopts)
    if ctx.attr.grouped:
        # GNU's linker reads an archive once, so all come again: a member of the group may need any other.
        flags = ["-Wl,--start-group"] + [file.path for file in ctx.files.libraries if file.extension == "a"] + ["-Wl,--end-group"] + flags
    if not (ctx.files.libraries or flags or checked):
        return []
    return [create_linker_input(
        owner = ctx.label,
        libraries = [_library(ctx, file) for file in ctx.files.libraries],
        user_link_flags = flags,
        additional_inputs = checked + ([ctx.file.anchor] if flags or ctx.attr.as_needed else []),
    )]

def _cc_info(ctx):
    checked = _messages(ctx)
    own = CcInfo(
        compilation_context = create_compilation_context(
            headers = depset([ctx.file.anchor] + checked),
            defines = depset(ctx.attr.defines),
            required_flags = depset(_in_repository(ctx, ctx.attr.copts)),
            system_includes = depset([ctx.label.workspace_root + "/" + folder for folder in ctx.attr.includes]),
        ),
        linking_context = create_linking_context(linker_inputs = depset(_linker_inputs(ctx, checked))),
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
        "copts": attr.string_list(doc = "Compiler flags for its dependents. `%{root}` is the repository's folder."),
        "libraries": attr.label_list(allow_files = True, doc = "The libraries to link, in order."),
        "whole": attr.string_list(doc = "The paths of the archives among them that are linked whole."),
        "grouped": attr.string_list(doc = "Those of the archives that need each other."),
        "as_needed": attr.string_list(doc = "Those of the shared libraries that a program loads only if it uses them."),
        "linkopts": attr.string_list(doc = "Flags for the links of its dependents, also with `%{root}`."),
        "cc_warnings": attr.string_list(doc = "What to tell those who compile or link against it."),
        "cc_errors": attr.string_list(doc = "Why nothing can be compiled or linked against it."),
        "cc_deps": attr.label_list(providers = [CcInfo], doc = "Libraries that are built from its sources."),
        "site_packages": attr.string(doc = "The folder of its Python modules."),
        "cxx_runtime": attr.label(allow_single_file = True, doc = "The libstdc++ that those modules need."),
        "py_deps": attr.label_list(providers = [PyInfo], doc = "The wheels that it needs."),
        "scripts": attr.label_list(allow_files = True, doc = "Its console scripts."),
        "programs": attr.label_list(allow_files = True, doc = "Its programs that are not in Python."),
    },
    provides = [CcInfo, PyInfo],
)
