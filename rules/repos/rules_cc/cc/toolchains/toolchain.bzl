"""The `cc_toolchain` that is put together from `cc_tool_map`, `cc_args` and `cc_feature`."""

load("@pybuild//rules/cc/registered:config.bzl", "create_cc_toolchain_config_info")
load("//cc:action_names.bzl", "ACTION_NAMES", "ALL_CC_LINK_ACTION_NAMES")
load("//cc:cc_toolchain_config_lib.bzl", "action_config", "feature", "tool")
load("//cc/toolchains/impl:convert.bzl", "convert_feature", "convert_features", "env_sets", "flag_sets")
load("//cc/toolchains/impl:info.bzl", "ArgsInfo", "FeaturesInfo", "SettingInfo", "ToolMapInfo", "args_of", "arguments", "features_of")
load("//cc/toolchains/impl:systems.bzl", "by_platform")
load(":cc_toolchain.bzl", _cc_toolchain = "cc_toolchain")

# The actions that each attribute of the plain `cc_toolchain` serves. None stands for all.
_FILE_GROUPS = {
    "all_files": None,
    "ar_files": [ACTION_NAMES.cpp_link_static_library],
    "as_files": [ACTION_NAMES.assemble, ACTION_NAMES.preprocess_assemble],
    "compiler_files": [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile],
    "linker_files": ALL_CC_LINK_ACTION_NAMES,
}

def _refuse_what_cannot_apply(args, features):
    defined = [each.name for each in features]
    for each in args:
        lacking = [[needed for needed in it.all_of if not needed.is_external and needed.name not in defined] for it in each.constraints]
        if lacking and all(lacking):
            fail("%s can never apply: it requires %s, which is not in 'known_features'" % (each.label, lacking[0][0].label))

def _files(args, actions):
    return depset(transitive = [each.files for each in args if actions == None or any([name in actions for name in each.actions])])

def _config(ctx):
    attrs = ctx.attr
    tools, own = attrs.tool_map[ToolMapInfo].tools, args_of(attrs.args)
    of_tools = [arguments(ctx.label, [name], [], env = it.env, files = it.files, include_folders = it.include_folders) for name, it in tools.items()]
    args = of_tools + own + [each for info in features_of(attrs.enabled_features + attrs.known_features) for each in info.args]

    features = convert_features(attrs.enabled_features, attrs.known_features)
    defined = [each.name for each in features]
    features += {each.name: convert_feature(each) for it in tools.values() for each in it.capabilities if each.name not in defined}.values()
    _refuse_what_cannot_apply(args, features)
    config = create_cc_toolchain_config_info(
        ctx = ctx,
        action_configs = [
            action_config(name, True, [tool(tool = it.file, execution_requirements = it.requirements)], flag_sets(own, name), [each.name for each in it.capabilities])
            for name, it in tools.items()
        ],
        artifact_name_patterns = [target[SettingInfo].value for target in attrs.artifact_name_patterns],
        compiler = attrs.compiler,
        cxx_builtin_include_directories = {folder: None for each in args for folder in each.include_folders}.keys(),
        # Only a feature can set environment variables.
        features = features + [feature("environment_of_the_toolchain", True, env_sets = env_sets(of_tools + own))],
        make_variables = [target[SettingInfo].value for target in attrs.make_variables],
        target_cpu = attrs.cpu,
        target_system_name = attrs.target_system_name,
        tool_paths = [target[SettingInfo].value for target in attrs.legacy_tools],
        toolchain_identifier = ctx.label.name,
    )
    return [config, OutputGroupInfo(**{group: _files(args, actions) for group, actions in _FILE_GROUPS.items()})]

_CONFIG_ATTRS = {
    "tool_map": attr.label(providers = [ToolMapInfo], mandatory = True, doc = "Its programs."),
    "args": attr.label_list(providers = [ArgsInfo], doc = "The flags that come before those of all features."),
    "enabled_features": attr.label_list(providers = [FeaturesInfo], doc = "Those that are on unless they are turned off."),
    "known_features": attr.label_list(providers = [FeaturesInfo], doc = "Those that can be turned on."),
} | {
    name: attr.label_list(providers = [SettingInfo], doc = "Targets of the rule of that name.")
    for name in ("artifact_name_patterns", "legacy_tools", "make_variables")
} | {name: attr.string(doc = "A name that rules can read from the toolchain.") for name in ("compiler", "cpu", "target_system_name")}

_cc_toolchain_config = rule(implementation = _config, doc = "Has the files of each kind of action as an output group.", attrs = _CONFIG_ATTRS)

def cc_toolchain(*, name, supports_param_files = False, **attributes):
    """Declares a toolchain. It takes `_CONFIG_ATTRS`, and what the plain `cc_toolchain` takes besides its files."""
    config = "_%s_config" % name
    attributes |= {key: by_platform(key) for key in ("cpu", "target_system_name") if not attributes.get(key)}
    shared = {key: value for key, value in attributes.items() if key in ("tags", "target_compatible_with", "testonly")}
    shared["visibility"] = ["//visibility:private"]
    _cc_toolchain_config(name = config, **({key: value for key, value in attributes.items() if key in _CONFIG_ATTRS} | shared))
    for group in _FILE_GROUPS:
        native.filegroup(name = "_%s_%s" % (name, group), srcs = [config], output_group = group, **shared)
    rest = {key: value for key, value in attributes.items() if key not in _CONFIG_ATTRS}
    files = {group: "_%s_%s" % (name, group) for group in _FILE_GROUPS}
    _cc_toolchain(name = name, toolchain_config = config, supports_param_files = supports_param_files, **(files | rest))
