"""cc_mutually_exclusive_category."""

load("//cc/toolchains/impl:info.bzl", "ExclusiveInfo")

def _category(ctx):
    return [ExclusiveInfo(symbol = str(ctx.label))]

cc_mutually_exclusive_category = rule(implementation = _category, doc = "Of the features that list it in `mutually_exclusive`, only one may be on.")
