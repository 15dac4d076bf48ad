"""pybuild's `compiler_flag`, where Bazel projects look for it."""

load("@pybuild//rules/cc:current.bzl", _compiler_flag = "compiler_flag")

compiler_flag = _compiler_flag
