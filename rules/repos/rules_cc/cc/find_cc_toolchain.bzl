"""Gives a rule the C++ toolchain, for `cc_common`."""

load("@pybuild//rules/cc:current.bzl", "CURRENT_TOOLCHAIN_ATTRS")
load("@pybuild//rules/cc:flags.bzl", "CcToolchainInfo")

CC_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/cpp:toolchain_type")
CC_TOOLCHAIN_ATTRS = CURRENT_TOOLCHAIN_ATTRS

def use_cc_toolchain(mandatory = True):
    """Returns the `toolchains` of a rule that calls `find_cc_toolchain`."""
    return [config_common.toolchain_type(CC_TOOLCHAIN_TYPE, mandatory = mandatory)]

def find_cc_toolchain(ctx, *, mandatory = True):
    """Returns the `CcToolchainInfo` of a rule that has `use_cc_toolchain()` or `CC_TOOLCHAIN_ATTRS`."""
    if hasattr(ctx.attr, "_cc_toolchain"):
        return ctx.attr._cc_toolchain[CcToolchainInfo]
    return ctx.toolchains[CC_TOOLCHAIN_TYPE].cc

use_cpp_toolchain = use_cc_toolchain
find_cpp_toolchain = find_cc_toolchain
