"""pybuild's `PyInfo`, where Bazel projects look for it."""

load("@pybuild//rules/python:defs.bzl", _PyInfo = "PyInfo")

PyInfo = _PyInfo
