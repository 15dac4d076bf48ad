"""Kinds of action, as targets. One kind is a set that has a single name."""

load("//cc/toolchains/impl:info.bzl", "ActionsInfo", "actions_of")

def _kinds(ctx):
    def listed(attribute):
        return actions_of(getattr(ctx.attr, attribute, []))

    own = [ctx.attr.action_name] if hasattr(ctx.attr, "action_name") else []
    unwanted = listed("excludes")
    return [ActionsInfo(names = own + [name for name in listed("actions") if name not in unwanted])]

cc_action_type = rule(
    implementation = _kinds,
    doc = "One kind of action.",
    attrs = {"action_name": attr.string(mandatory = True, doc = "As in `ACTION_NAMES`.")},
)

_cc_action_type_set = rule(
    implementation = _kinds,
    doc = "The kinds of one list that are not in another.",
    attrs = {name: attr.label_list(providers = [ActionsInfo], doc = "Kinds, and other sets.") for name in ("actions", "excludes")},
)

def cc_action_type_set(*, name, actions, allow_empty = False, **attributes):
    """Gives one name to `actions`, less those of `excludes`. An empty list is taken for a slip unless `allow_empty`."""
    if not (actions or allow_empty):
        fail("%s lists no actions: say allow_empty = True if that is meant" % name)
    _cc_action_type_set(name = name, actions = actions, **attributes)
