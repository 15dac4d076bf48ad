"""cc_external_feature."""

load(":info.bzl", "one_feature")

def _external_feature(ctx):
    return one_feature(ctx.label, ctx.attr.feature_name, is_external = True)

cc_external_feature = rule(
    implementation = _external_feature,
    doc = "A label for a feature that no `cc_feature` need define.",
    attrs = {
        "feature_name": attr.string(mandatory = True, doc = "Its name."),
        "overridable": attr.bool(mandatory = True, doc = "It has no effect: any feature can be overridden."),
    },
)
