"""One rule, built for several typed targets in one graph."""

load(":info.bzl", "TargetInfo")

visibility("//rules/...")

def _per_target_impl(_settings, attr):
    if "" in attr.targets:
        fail("an entry of 'targets' cannot be empty")
    return {spec: {"//command_line_option:target": spec} for spec in attr.targets}

# The `cfg` of an attribute that is wanted once for each of `targets`.
per_target = transition(implementation = _per_target_impl, inputs = [], outputs = ["//command_line_option:target"])

FAN_OUT_ATTRS = {
    "targets": attr.string_list(
        doc = "The typed targets to build for: labels, tags, strings or JSON. By default, that of `--target`.",
    ),
    "_targets": attr.label(default = ":current", cfg = per_target),
}

_WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

def _short_name(target):
    name = target.cpu.partition(":")[0] or target.triple.partition("-")[0] or target.kind
    return "".join([character if character in _WORD_CHARACTERS else "_" for character in name.elems()])

def target_variants(ctx, attributes = []):
    """Lists the distinct targets of a rule that has FAN_OUT_ATTRS.

    Args:
      ctx: the rule's context.
      attributes: the names of its label lists that have `cfg = per_target`.

    Returns:
      A struct for each, with `target`, its TargetInfo; `attr`, those attributes as they are built for
      it; and `name`, such as "gfx90a", to tell its files apart. With no `targets` there is one, named "".
    """
    distinct = {}
    for key, current in ctx.split_attr._targets.items():
        distinct.setdefault(current[TargetInfo].json, (key, current[TargetInfo]))
    names = [_short_name(target) if key else "" for key, target in distinct.values()]
    return [
        struct(
            target = target,
            name = name if len([n for n in names if n == name]) == 1 else "%s-%x" % (name, hash(target.json) & 0xffffffff),
            attr = struct(**{attribute: getattr(ctx.split_attr, attribute).get(key, []) for attribute in attributes}),
        )
        for name, (key, target) in zip(names, distinct.values())
    ]

def _fan_out_impl(ctx):
    runfiles = ctx.runfiles().merge_all([source[DefaultInfo].default_runfiles for source in ctx.attr.srcs])
    return [DefaultInfo(files = depset(ctx.files.srcs), runfiles = runfiles)]

fan_out = rule(
    doc = "Builds any rules for several typed targets. Each target's files are in its folder of pybuild-bin.",
    implementation = _fan_out_impl,
    attrs = FAN_OUT_ATTRS | {
        "srcs": attr.label_list(doc = "What to build.", allow_files = True, cfg = per_target),
    },
)
