"""cc_feature_set."""

load("//cc/toolchains/impl:info.bzl", "FeaturesInfo", "features_of", "some_features")

_cc_feature_set = rule(
    implementation = lambda ctx: some_features(features_of(ctx.attr.all_of)),
    doc = "Serves wherever its features would, and as the condition that all of them are on.",
    attrs = {"all_of": attr.label_list(providers = [FeaturesInfo], doc = "Features, and other sets.")},
)

def cc_feature_set(*, name, features = None, **attributes):
    """Gives one name to the features of `all_of`. Every rule takes `features`, so members there would be lost in silence."""
    if features:
        fail("list the members of %s in 'all_of', not in 'features'" % name)
    _cc_feature_set(name = name, **attributes)
