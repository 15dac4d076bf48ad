"""pybuild's `cc_shared_library`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _cc_shared_library = "cc_shared_library")

cc_shared_library = _cc_shared_library
