"""pybuild's `CcToolchainConfigInfo`, where Bazel projects look for it."""

load("@pybuild//rules/cc/registered:config.bzl", _CcToolchainConfigInfo = "CcToolchainConfigInfo")

CcToolchainConfigInfo = _CcToolchainConfigInfo
