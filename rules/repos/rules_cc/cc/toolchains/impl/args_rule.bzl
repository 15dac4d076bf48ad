"""What `cc_args` and `cc_sysroot` are made of."""

load(":flags.bzl", "FLAG_ATTRS", "INCLUDE_ATTRS", "include_folders", "read_environment", "read_flags")
load(":info.bzl", "ActionsInfo", "ArgsInfo", "ConstraintInfo", "actions_of", "arguments")

def _args(ctx):
    flags = read_flags(ctx)
    return [ArgsInfo(args = [arguments(
        ctx.label,
        actions_of(ctx.attr.actions),
        [flags.group] if flags.group else [],
        env = read_environment(ctx, ctx.attr.requires_not_none),
        constraints = [target[ConstraintInfo] for target in ctx.attr.requires_any_of],
        files = flags.files,
        include_folders = include_folders(ctx) + ctx.attr.allowlist_absolute_include_directories,
    )])]

def args_rule(doc, usual_actions = [], **more_attrs):
    """Returns a rule that gives flags to some kinds of action."""
    return rule(
        implementation = _args,
        doc = doc,
        attrs = FLAG_ATTRS | INCLUDE_ATTRS | more_attrs | {
            "actions": attr.label_list(providers = [ActionsInfo], default = usual_actions, mandatory = not usual_actions, doc = "The kinds."),
            "env": attr.string_dict(doc = "Environment variables. `format` applies to their values."),
            "requires_any_of": attr.label_list(providers = [ConstraintInfo], doc = "Features or constraints, one of which must hold."),
            "allowlist_absolute_include_directories": attr.string_list(doc = "Folders of the host that the compiler then searches by itself."),
        },
    )
