"""cc_make_variable."""

load("//cc:cc_toolchain_config_lib.bzl", "make_variable")
load("//cc/toolchains/impl:info.bzl", "SettingInfo")

def _make_variable(ctx):
    return [SettingInfo(value = make_variable(ctx.attr.variable_name, ctx.attr.value))]

cc_make_variable = rule(
    implementation = _make_variable,
    doc = "A `$(NAME)` for `copts` and the like.",
    attrs = {"variable_name": attr.string(mandatory = True, doc = "Its name."), "value": attr.string(mandatory = True, doc = "Its text.")},
)
