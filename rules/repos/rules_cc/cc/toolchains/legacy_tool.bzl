"""cc_legacy_tool."""

load("//cc:cc_toolchain_config_lib.bzl", "tool_path")
load("//cc/toolchains/impl:info.bzl", "SettingInfo")

def _legacy_tool(ctx):
    return [SettingInfo(value = tool_path(ctx.attr.tool_name, ctx.attr.path))]

cc_legacy_tool = rule(
    implementation = _legacy_tool,
    doc = "A `tool_path`, for rules that look a program up by its name.",
    attrs = {"tool_name": attr.string(mandatory = True, doc = "Such as `gcov`."), "path": attr.string(mandatory = True, doc = "Where it is.")},
)
