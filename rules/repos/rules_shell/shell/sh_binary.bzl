"""pybuild's `sh_binary`, where Bazel projects look for it."""

load("@pybuild//rules/shell:defs.bzl", _sh_binary = "sh_binary")

sh_binary = _sh_binary
