"""pybuild's `cc_toolchain_config`, where Bazel projects look for it."""

load("@pybuild//rules/cc/registered:unix_config.bzl", _cc_toolchain_config = "cc_toolchain_config")

cc_toolchain_config = _cc_toolchain_config
