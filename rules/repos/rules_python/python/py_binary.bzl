"""pybuild's `py_binary`, where Bazel projects look for it."""

load("@pybuild//rules/python:defs.bzl", _py_binary = "py_binary")

py_binary = _py_binary
