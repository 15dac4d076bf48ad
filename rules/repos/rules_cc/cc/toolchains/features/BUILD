load("//cc/toolchains:feature_set.bzl", "cc_feature_set")
load("//cc/toolchains/impl:external_feature.bzl", "cc_external_feature")

package(default_visibility = ["//visibility:public"])

NAMES = """
    dbg dynamic_linking_mode fastbuild opt static_link_cpp_runtimes static_linking_mode
""".split()

[cc_external_feature(
    name = name,
    feature_name = name,
    overridable = True,
) for name in NAMES]

cc_feature_set(
    name = "all_non_legacy_builtin_features",
    all_of = NAMES,
)

cc_feature_set(
    name = "all_builtin_features",
    all_of = [
        ":all_non_legacy_builtin_features",
        "//cc/toolchains/features/legacy:all_legacy_builtin_features",
    ],
)
