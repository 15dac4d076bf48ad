"""cc_nested_args."""

load("//cc/toolchains/impl:flags.bzl", "FLAG_ATTRS", "read_flags")

def _nested_args(ctx):
    return [read_flags(ctx)]

cc_nested_args = rule(implementation = _nested_args, doc = "Flags within a `cc_args`, with a condition or a loop of their own.", attrs = FLAG_ATTRS)
