"""pybuild's `CcInfo`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _CcInfo = "CcInfo")

CcInfo = _CcInfo
