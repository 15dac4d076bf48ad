"""cc_feature."""

load("//cc/toolchains/impl:info.bzl", "ArgsInfo", "ExclusiveInfo", "FeatureInfo", "FeaturesInfo", "args_of", "features_of", "one_feature")

def _feature(ctx):
    attrs = ctx.attr
    name = attrs.overrides[FeatureInfo].name if attrs.overrides else attrs.feature_name
    if not name:
        fail("give 'feature_name' or 'overrides'")
    if attrs.feature_name not in ("", name):
        fail("the feature '%s' cannot override one with another name, '%s'" % (attrs.feature_name, name))
    return one_feature(
        ctx.label,
        name,
        args = args_of(attrs.args),
        implies = [each.name for each in features_of(attrs.implies)],
        requires = [[each.name for each in target[FeaturesInfo].features] for target in attrs.requires_any_of],
        provides = [target[ExclusiveInfo].symbol for target in attrs.mutually_exclusive],
    )

cc_feature = rule(
    implementation = _feature,
    doc = "`cc_args` that `features` and `--features` turn on and off.",
    attrs = {
        "feature_name": attr.string(doc = "The name by which they do."),
        "overrides": attr.label(providers = [FeatureInfo], doc = "A built-in feature, whose name and place this one takes."),
        "args": attr.label_list(providers = [ArgsInfo], doc = "What it adds."),
        "implies": attr.label_list(providers = [FeaturesInfo], doc = "What it turns on. If one of them cannot be on, neither can this."),
        "requires_any_of": attr.label_list(providers = [FeaturesInfo], doc = "Sets of features, one of which must be on in full."),
        "mutually_exclusive": attr.label_list(providers = [ExclusiveInfo], doc = "No two enabled features may list the same one."),
    },
)
