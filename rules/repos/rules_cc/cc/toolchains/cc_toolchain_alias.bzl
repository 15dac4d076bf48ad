"""pybuild's `cc_toolchain_alias`, where Bazel projects look for it."""

load("@pybuild//rules/cc:current.bzl", _cc_toolchain_alias = "cc_toolchain_alias")

cc_toolchain_alias = _cc_toolchain_alias
