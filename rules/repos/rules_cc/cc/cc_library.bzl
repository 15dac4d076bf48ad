"""pybuild's `cc_library`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _cc_library = "cc_library")

cc_library = _cc_library
