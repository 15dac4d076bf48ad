"""pybuild's rules, where Bazel projects look for them."""

load(
    "@pybuild//rules/python:defs.bzl",
    _PyInfo = "PyInfo",
    _py_binary = "py_binary",
    _py_library = "py_library",
    _py_test = "py_test",
)
load(":py_runtime_info.bzl", _PyRuntimeInfo = "PyRuntimeInfo")

PyInfo = _PyInfo
PyRuntimeInfo = _PyRuntimeInfo
py_binary = _py_binary
py_library = _py_library
py_test = _py_test
