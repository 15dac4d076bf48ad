"""pybuild's `cc_toolchain`, where Bazel projects look for it."""

load("@pybuild//rules/cc/registered:toolchain.bzl", _cc_toolchain = "cc_toolchain")

cc_toolchain = _cc_toolchain
