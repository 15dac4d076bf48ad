"""cc_tool_map."""

load("//cc/toolchains/impl:info.bzl", "ActionsInfo", "ToolInfo", "ToolMapInfo")
load("//cc/toolchains/impl:program.bzl", "plain_tool")

def _tool_map(ctx):
    tools, listed_by = {}, {}
    for key, target in ctx.attr.tools.items():
        actions = ctx.attr.actions[key]
        for name in actions[ActionsInfo].names:
            if name in tools:
                fail("the action '%s' has two tools: it is in %s and in %s" % (name, listed_by[name], actions.label))
            tools[name], listed_by[name] = target[ToolInfo] if ToolInfo in target else plain_tool(target), actions.label
    return [ToolMapInfo(tools = tools)]

_cc_tool_map = rule(
    implementation = _tool_map,
    doc = "No attribute maps labels to labels, so two have the same keys.",
    attrs = {
        "actions": attr.string_keyed_label_dict(providers = [ActionsInfo], doc = "Kinds of action."),
        "tools": attr.string_keyed_label_dict(allow_files = True, cfg = "exec", doc = "Their tools."),
    },
)

def cc_tool_map(name, tools, **common):
    """Says which program runs each kind of action. `tools` maps kinds to a `cc_tool` or another program."""
    _cc_tool_map(name = name, actions = {str(key): key for key in tools}, tools = {str(key): tool for key, tool in tools.items()}, **common)
