"""pybuild's `sh_library`, where Bazel projects look for it."""

load("@pybuild//rules/shell:defs.bzl", _sh_library = "sh_library")

sh_library = _sh_library
