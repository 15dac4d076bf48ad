"""pybuild's `py_test`, where Bazel projects look for it."""

load("@pybuild//rules/python:defs.bzl", _py_test = "py_test")

py_test = _py_test
