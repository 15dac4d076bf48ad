"""Turns the attributes of `cc_args` and its kin into flag groups and environment entries."""

load("//cc:cc_toolchain_config_lib.bzl", "env_entry", "flag_group", "variable_with_value")
load(":info.bzl", "NestedInfo", "VariableInfo", "files_of")

_CONDITIONS = {
    "requires_not_none": "expand_if_available",
    "requires_none": "expand_if_not_available",
    "requires_true": "expand_if_true",
    "requires_false": "expand_if_false",
    "requires_equal": "expand_if_equal",
}

FORMAT_ATTRS = {
    "data": attr.label_list(allow_files = True, doc = "What the actions then need."),
    "format": attr.string_keyed_label_dict(allow_files = True, doc = "What each `{name}` stands for: a variable, a `directory`, a build setting or a file."),
}

FLAG_ATTRS = FORMAT_ATTRS | {
    "args": attr.string_list(doc = "The flags. Write a brace twice to get one."),
    "nested": attr.label_list(providers = [NestedInfo], doc = "In place of `args`."),
    "iterate_over": attr.label(providers = [VariableInfo], doc = "A list, for each of whose items the flags are repeated."),
    "requires_equal_value": attr.string(doc = "The value that `requires_equal` must have."),
} | {name: attr.label(providers = [VariableInfo], doc = "The variable of this condition.") for name in _CONDITIONS}

INCLUDE_ATTRS = {"allowlist_include_directories": attr.label_list(doc = "A `directory` for each folder that the compiler then searches by itself.")}

def _folder(target):
    directory = provider_named(target, "DirectoryInfo")
    return (directory.path or ".") if directory else None

def include_folders(ctx):
    """Returns the paths of `allowlist_include_directories`."""
    for target in ctx.attr.allowlist_include_directories:
        if not _folder(target):
            fail("allowlist_include_directories: %s is not a directory() or a subdirectory() of bazel_skylib" % target.label)
    return [_folder(target) for target in ctx.attr.allowlist_include_directories]

def _replacement(target):
    if VariableInfo in target:
        return "%{" + target[VariableInfo].name + "}"
    setting = provider_named(target, "BuildSettingInfo")
    text = str(setting.value) if setting else _folder(target)
    if text == None:
        files = target.files.to_list()
        if len(files) != 1:
            fail("format: %s must be a variable, a directory, a build setting or one file, and it has %d files" % (target.label, len(files)))
        text = files[0].path
    return text.replace("%", "%%")

def _named(ctx):
    return ({"sysroot": ctx.attr.sysroot} if hasattr(ctx.attr, "sysroot") else {}) | ctx.attr.format

def _formatted(ctx, texts):
    replacements = {name: _replacement(target) for name, target in _named(ctx).items()}
    for text in texts:
        for field in text.replace("{{", "").split("{")[1:]:
            if field.partition("}")[0] not in replacements:
                fail("in %r, 'format' does not say what {%s} stands for: write a brace twice to get one" % (text, field.partition("}")[0]))
    return [text.replace("%", "%%").format(**replacements) for text in texts]

def needed_files(ctx):
    """Returns a depset of `data` and of what `format` names."""
    return files_of(ctx.attr.data + _named(ctx).values())

def read_environment(ctx, variable = None):
    """Returns the entries of `env`, for the actions that have `variable`, a target, if it is given."""
    needed = variable[VariableInfo].name if variable else None
    return [env_entry(key, value, needed) for key, value in zip(ctx.attr.env.keys(), _formatted(ctx, ctx.attr.env.values()))]

def read_flags(ctx):
    """Returns a `NestedInfo` for a rule that has `FLAG_ATTRS`."""
    attrs = ctx.attr
    given = [name for name in _CONDITIONS if getattr(attrs, name)]
    if len(given) > 1:
        fail("give only one of %s: put another into a cc_nested_args" % " and ".join(given))
    if bool(attrs.requires_equal) != bool(attrs.requires_equal_value):
        fail("give both of 'requires_equal' and 'requires_equal_value', or neither")
    texts = (["--sysroot={sysroot}"] if hasattr(attrs, "sysroot") else []) + attrs.args
    if texts and attrs.nested:
        fail("give either 'args' or 'nested'")

    options = {_CONDITIONS[name]: getattr(attrs, name)[VariableInfo].name for name in given}
    if attrs.requires_equal:
        options["expand_if_equal"] = variable_with_value(options["expand_if_equal"], attrs.requires_equal_value)
    if attrs.iterate_over:
        options["iterate_over"] = attrs.iterate_over[VariableInfo].name
    nested = [target[NestedInfo] for target in attrs.nested]
    flags, groups = _formatted(ctx, texts), [each.group for each in nested if each.group]
    return NestedInfo(
        group = flag_group(flags, groups, **options) if flags or groups else None,
        files = depset(transitive = [needed_files(ctx)] + [each.files for each in nested]),
    )
