"""Kinds of action, as targets."""

load("//cc/toolchains/impl:info.bzl", "ActionsInfo", "actions_of")

def _action_type(ctx):
    return [ActionsInfo(names = [ctx.attr.action_name])]

cc_action_type = rule(
    implementation = _action_type,
    doc = "One kind of action.",
    attrs = {"action_name": attr.string(mandatory = True, doc = "As in `ACTION_NAMES`.")},
)

def _action_type_set(ctx):
    if not ctx.attr.actions and not ctx.attr.allow_empty:
        fail("'actions' is empty: say allow_empty = True if that is meant")
    excluded = actions_of(ctx.attr.excludes)
    return [ActionsInfo(names = [name for name in actions_of(ctx.attr.actions) if name not in excluded])]

cc_action_type_set = rule(
    implementation = _action_type_set,
    doc = "Several kinds of action under one name.",
    attrs = {
        "actions": attr.label_list(providers = [ActionsInfo], mandatory = True, doc = "Kinds, and other sets."),
        "excludes": attr.label_list(providers = [ActionsInfo], doc = "Those to leave out."),
        "allow_empty": attr.bool(doc = "Whether `actions` may be empty."),
    },
)
