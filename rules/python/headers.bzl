"""The interpreter's C API, as a C++ library."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_common")
load(":interpreter.bzl", "CHOSEN_INTERPRETER_ATTRS", "InterpreterInfo")

def _python_headers(ctx):
    python = ctx.attr.interpreter[InterpreterInfo]
    folder = "%s/include/python%s" % (python.program.owner.workspace_root, python.version)

    # One file is enough: an action that has it sees the whole installation.
    context = cc_common.create_compilation_context(headers = depset([python.program]), system_includes = depset([folder]))
    return CcInfo(compilation_context = context)

python_headers = rule(
    implementation = _python_headers,
    doc = "`Python.h` and its kin.",
    attrs = CHOSEN_INTERPRETER_ATTRS,
    provides = [CcInfo],
)
