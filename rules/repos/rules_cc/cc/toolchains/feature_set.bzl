"""cc_feature_set."""

load("//cc/toolchains/impl:info.bzl", "FeaturesInfo", "features_of", "some_features")

def _feature_set(ctx):
    if ctx.attr.features:
        fail("'features' is the attribute that every rule has: list the members in 'all_of'")
    return some_features(features_of(ctx.attr.all_of))

cc_feature_set = rule(
    implementation = _feature_set,
    doc = "Several features under one name.",
    attrs = {"all_of": attr.label_list(providers = [FeaturesInfo], doc = "Features, and other sets.")},
)
