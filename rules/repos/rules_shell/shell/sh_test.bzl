"""pybuild's `sh_test`, where Bazel projects look for it."""

load("@pybuild//rules/shell:defs.bzl", _sh_test = "sh_test")

sh_test = _sh_test
