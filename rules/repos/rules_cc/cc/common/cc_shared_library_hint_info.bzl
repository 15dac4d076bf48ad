"""pybuild's `CcSharedLibraryHintInfo`, where Bazel projects look for it."""

load("@pybuild//rules/cc:hints.bzl", _CcSharedLibraryHintInfo = "CcSharedLibraryHintInfo")

CcSharedLibraryHintInfo = _CcSharedLibraryHintInfo
