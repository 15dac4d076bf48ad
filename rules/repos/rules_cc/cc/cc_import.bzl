"""pybuild's `cc_import`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _cc_import = "cc_import")

cc_import = _cc_import
