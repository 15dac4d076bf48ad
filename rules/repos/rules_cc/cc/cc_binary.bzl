"""pybuild's `cc_binary`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _cc_binary = "cc_binary")

cc_binary = _cc_binary
