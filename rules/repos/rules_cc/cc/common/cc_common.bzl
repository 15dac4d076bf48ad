"""pybuild's `cc_common`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _cc_common = "cc_common")

cc_common = _cc_common
