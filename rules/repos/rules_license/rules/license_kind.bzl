"""Declares a kind of licence."""

load(":providers.bzl", "LicenseKindInfo")

def _license_kind(ctx):
    return [LicenseKindInfo(
        conditions = ctx.attr.conditions,
        label = ctx.label,
        long_name = ctx.attr.long_name,
        name = ctx.label.name,
    )]

license_kind = rule(
    doc = "A kind of licence that `license` targets can name.",
    implementation = _license_kind,
    attrs = {
        "canonical_text": attr.label(doc = "The licence's standard text.", allow_single_file = True),
        "conditions": attr.string_list(doc = "What a user of the software must do."),
        "long_name": attr.string(doc = "The full name."),
        "url": attr.string(doc = "Where the licence is published."),
    },
)
