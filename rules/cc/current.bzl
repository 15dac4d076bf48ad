"""The C++ toolchain that is in force: a registered one that suits the platform, or else clang."""

load(":flags.bzl", "CcToolchainInfo")

CC_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/cpp:toolchain_type")

# For `find_toolchain`, in a rule that works with any toolchain.
CURRENT_TOOLCHAIN_ATTRS = {"_cc_toolchain": attr.label(default = Label("//rules/cc:current"))}

def _resolved(ctx):
    found = ctx.toolchains[CC_TOOLCHAIN_TYPE]
    if not hasattr(found, "cc"):
        fail("the toolchain that is registered for %s is no cc_toolchain" % CC_TOOLCHAIN_TYPE)
    return found

def _cc_toolchain_alias(ctx):
    resolved = _resolved(ctx)
    return [
        resolved,
        resolved.cc,
        DefaultInfo(files = resolved.cc.all_files),
        platform_common.TemplateVariableInfo(resolved.cc.make_variables),
    ]

cc_toolchain_alias = rule(
    implementation = _cc_toolchain_alias,
    doc = "Stands for the C++ toolchain that is in force, with its files and Make variables.",
    attrs = {"mandatory": attr.bool(default = True, doc = "It has no effect, since there is always a toolchain.")},
    toolchains = [CC_TOOLCHAIN_TYPE],
    provides = [CcToolchainInfo],
)

def _compiler_flag(ctx):
    return [config_common.FeatureFlagInfo(value = _resolved(ctx).cc.compiler)]

compiler_flag = rule(
    implementation = _compiler_flag,
    doc = "The name of the compiler that is in force, for `flag_values` in a `config_setting`.",
    toolchains = [CC_TOOLCHAIN_TYPE],
)

def _no_effect(ctx):
    ctx.warn("cc_toolchain_suite has no effect: register a toolchain() for each cc_toolchain")

_cc_toolchain_suite = rule(implementation = _no_effect)

def cc_toolchain_suite(*, name, toolchains, **attributes):
    """As in Bazel 8, it can be declared and chooses nothing."""
    _cc_toolchain_suite(name = name, **attributes)
