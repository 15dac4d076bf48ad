"""cc_tool_capability."""

load("//cc/toolchains/impl:info.bzl", "one_feature")

def _capability(ctx):
    return one_feature(ctx.label, ctx.attr.feature_name or ctx.label.name)

cc_tool_capability = rule(
    implementation = _capability,
    doc = "A feature that is on in a toolchain one of whose tools lists it.",
    attrs = {"feature_name": attr.string(doc = "By default, the target's name.")},
)
