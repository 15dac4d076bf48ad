"""The rules behind the macros `target` and `target_kind`. pybuild reads their attributes as it loads them."""

load(":info.bzl", "TargetInfo", "TargetKindInfo", "target_info")

visibility("//rules/...")

def _to_itself_impl(_settings, attr):
    return {"//command_line_option:target": attr.own_label}

# Each is analyzed as if --target named it, which checks it.
_to_itself = transition(implementation = _to_itself_impl, inputs = [], outputs = ["//command_line_option:target"])

_OWN_LABEL = {"own_label": attr.string(doc = "This target's label.", mandatory = True)}

def _target_impl(ctx):
    return [target_info(ctx.fragments.target.json, ctx.attr.tag)]

target = rule(
    doc = "A typed target.",
    implementation = _target_impl,
    attrs = _OWN_LABEL | {
        "spec": attr.string(doc = "A dict or a string, as JSON.", mandatory = True),
        "host": attr.string(doc = "A dict or a string, as JSON."),
        "tag": attr.string(doc = "A short name."),
    },
    cfg = _to_itself,
    fragments = ["target"],
    provides = [TargetInfo],
)

def _target_kind_impl(ctx):
    return [TargetKindInfo(name = ctx.label.name, attrs = json.decode(ctx.attr.attrs), default_keys = ctx.attr.default_keys)]

target_kind = rule(
    doc = "A kind of typed target.",
    implementation = _target_kind_impl,
    attrs = _OWN_LABEL | {
        "options": attr.string(doc = "Its options by name, as JSON.", mandatory = True),
        "attrs": attr.string(doc = "Facts about the kind, as JSON.", mandatory = True),
        "default_keys": attr.string_list(doc = "The keys that all its targets have."),
        "doc": attr.string(doc = "What it is for."),
    },
    cfg = _to_itself,
    provides = [TargetKindInfo],
)
