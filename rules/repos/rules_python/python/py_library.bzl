"""pybuild's `py_library`, where Bazel projects look for it."""

load("@pybuild//rules/python:defs.bzl", _py_library = "py_library")

py_library = _py_library
