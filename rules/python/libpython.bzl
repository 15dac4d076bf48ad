"""libpython, for a program that embeds Python."""

load("//rules/cc:defs.bzl", "cc_library")
load("//rules/cc:info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "create_linking_context")
load(":interpreter.bzl", "CHOSEN_INTERPRETER_ATTRS", "InterpreterInfo")

def _python_library_impl(ctx):
    python = ctx.attr.interpreter[InterpreterInfo]
    if not python.library:
        fail("the Python of @%s has no libpython to link" % python.program.owner.repo_name)
    linked = create_linker_input(owner = ctx.label, libraries = [create_library_to_link(dynamic_library = python.library)])
    return CcInfo(linking_context = create_linking_context(linker_inputs = depset([linked])))

_python_library = rule(
    implementation = _python_library_impl,
    doc = "The shared library of a Python. A program that has it among its runfiles has all of that Python.",
    attrs = CHOSEN_INTERPRETER_ATTRS,
    provides = [CcInfo],
)

def libpython(*, name, interpreter = None, visibility = None):
    """A C++ library that links Python, and leads it to its own standard library.

    Args:
      name: the name in its label.
      interpreter: an `interpreter` target. By default, the Python in use.
      visibility: who may depend on it.
    """
    _python_library(name = name + "_alone", interpreter = interpreter, visibility = ["//visibility:private"])
    cc_library(
        name = name,
        srcs = [Label("//rules/python/cc:find_home.c")],
        deps = [name + "_alone"],
        linkopts = ["-ldl"],
        linkstatic = True,
        alwayslink = True,
        visibility = visibility,
    )
