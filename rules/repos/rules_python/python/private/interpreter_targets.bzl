"""The labels that rules_python gives to the repository of one interpreter."""

load("@pybuild//rules/python:headers.bzl", "python_headers")
load("@pybuild//rules/python:libpython.bzl", "libpython")
load("@pybuild//rules/python:runtime.bzl", "python_runtime")

def interpreter_targets():
    """Declares them, in a package that has `python` and `interpreter`."""
    python_headers(name = "python_headers", interpreter = ":interpreter")
    libpython(name = "libpython", interpreter = ":interpreter")
    python_runtime(name = "py3_runtime", interpreter = ":interpreter")
    for name, actual in {"files": ":python", "python3": ":python", "python_runtimes": ":py3_runtime"}.items():
        native.alias(name = name, actual = actual)
