"""pybuild's `cc_test`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _cc_test = "cc_test")

cc_test = _cc_test
