"""The names of a toolchain's outputs."""

load("//cc:cc_toolchain_config_lib.bzl", "artifact_name_pattern")
load("//cc/toolchains/impl:info.bzl", "CategoryInfo", "SettingInfo")

def _pattern(ctx):
    return [SettingInfo(value = artifact_name_pattern(ctx.attr.category[CategoryInfo].name, ctx.attr.prefix, ctx.attr.extension))]

cc_artifact_name_pattern = rule(
    implementation = _pattern,
    doc = "How one kind of output is named.",
    attrs = {
        "category": attr.label(providers = [CategoryInfo], mandatory = True, doc = "A target of `//cc/toolchains/artifacts`."),
        "prefix": attr.string(mandatory = True, doc = "What goes before the target's name."),
        "extension": attr.string(mandatory = True, doc = "What goes after it."),
    },
)
