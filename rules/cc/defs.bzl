"""The C and C++ rules. BUILD files have those that Bazel has without a `load`."""

load(":binary.bzl", _cc_test = "cc_test")
load(":common.bzl", _cc_common = "cc_common")
load(":fan_out.bzl", _cc_binary = "cc_binary", _cc_library = "cc_library")
load(":info.bzl", _CcInfo = "CcInfo")
load(":library.bzl", _cc_import = "cc_import")
load(":precompiled_header.bzl", _cc_precompiled_header = "cc_precompiled_header")
load(":shared_library.bzl", _CcSharedLibraryInfo = "CcSharedLibraryInfo", _cc_shared_library = "cc_shared_library")

cc_binary = _cc_binary
cc_import = _cc_import
cc_library = _cc_library
cc_precompiled_header = _cc_precompiled_header
cc_shared_library = _cc_shared_library
cc_test = _cc_test

CcInfo = _CcInfo
CcSharedLibraryInfo = _CcSharedLibraryInfo
cc_common = _cc_common
