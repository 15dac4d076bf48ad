"""cc_feature_constraint."""

load("//cc/toolchains/impl:info.bzl", "ConstraintInfo", "FeaturesInfo", "features_of")

def _feature_constraint(ctx):
    parts = [target[ConstraintInfo] for target in ctx.attr.all_of]
    return [ConstraintInfo(
        all_of = [each for part in parts for each in part.all_of],
        none_of = [each for part in parts for each in part.none_of] + features_of(ctx.attr.none_of),
    )]

cc_feature_constraint = rule(
    implementation = _feature_constraint,
    doc = "A condition for the `requires_any_of` of a `cc_args`.",
    attrs = {
        "all_of": attr.label_list(providers = [ConstraintInfo], doc = "Features that must be on, and other constraints."),
        "none_of": attr.label_list(providers = [FeaturesInfo], doc = "Features that must be off."),
    },
)
