"""pybuild's rules, where Bazel projects look for them."""

load("@pybuild//rules/cc:current.bzl", _cc_toolchain_suite = "cc_toolchain_suite", _compiler_flag = "compiler_flag")
load(
    "@pybuild//rules/cc:defs.bzl",
    _CcInfo = "CcInfo",
    _cc_binary = "cc_binary",
    _cc_common = "cc_common",
    _cc_import = "cc_import",
    _cc_library = "cc_library",
    _cc_shared_library = "cc_shared_library",
    _cc_test = "cc_test",
)
load("@pybuild//rules/cc/registered:config.bzl", _CcToolchainConfigInfo = "CcToolchainConfigInfo")
load("@pybuild//rules/cc/registered:toolchain.bzl", _cc_toolchain = "cc_toolchain")
load("@pybuild//rules/general:unavailable.bzl", _cc_proto_library = "cc_proto_library", _objc_library = "objc_library")

CcInfo = _CcInfo
CcToolchainConfigInfo = _CcToolchainConfigInfo
cc_binary = _cc_binary
cc_common = _cc_common
cc_import = _cc_import
cc_library = _cc_library
cc_proto_library = _cc_proto_library
cc_shared_library = _cc_shared_library
cc_test = _cc_test
cc_toolchain = _cc_toolchain
cc_toolchain_suite = _cc_toolchain_suite
compiler_flag = _compiler_flag
objc_library = _objc_library
