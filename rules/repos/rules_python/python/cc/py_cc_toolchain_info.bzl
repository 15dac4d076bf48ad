"""pybuild's `PyCcToolchainInfo`, where Bazel projects look for it."""

load("@pybuild//rules/python:cc_toolchain.bzl", _PyCcToolchainInfo = "PyCcToolchainInfo")

PyCcToolchainInfo = _PyCcToolchainInfo
