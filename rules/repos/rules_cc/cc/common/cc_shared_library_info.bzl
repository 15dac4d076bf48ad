"""pybuild's `CcSharedLibraryInfo`, where Bazel projects look for it."""

load("@pybuild//rules/cc:defs.bzl", _CcSharedLibraryInfo = "CcSharedLibraryInfo")

CcSharedLibraryInfo = _CcSharedLibraryInfo
