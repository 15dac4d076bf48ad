"""cc_args_list."""

load("//cc/toolchains/impl:info.bzl", "ArgsInfo", "args_of")

def _args_list(ctx):
    return [ArgsInfo(args = args_of(ctx.attr.args))]

cc_args_list = rule(
    implementation = _args_list,
    doc = "Several `cc_args` under one name.",
    attrs = {"args": attr.label_list(providers = [ArgsInfo], doc = "In the order of their flags.")},
)
