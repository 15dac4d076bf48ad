"""pybuild's `cc_toolchain_suite`, where Bazel projects look for it."""

load("@pybuild//rules/cc:current.bzl", _cc_toolchain_suite = "cc_toolchain_suite")

cc_toolchain_suite = _cc_toolchain_suite
