"""pybuild's `PyRuntimeInfo`, where Bazel projects look for it."""

load("@pybuild//rules/python:runtime.bzl", _PyRuntimeInfo = "PyRuntimeInfo")

PyRuntimeInfo = _PyRuntimeInfo
