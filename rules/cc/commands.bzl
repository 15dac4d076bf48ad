"""The functions of `cc_common` that tell a rule how to call the tools itself."""

load("//rules/cc/registered:actions.bzl", "configure")
load(":clang_commands.bzl", "clang_features")
load(":flags.bzl", "strips_debug")

visibility("//rules/...")

def configure_features(*, ctx, cc_toolchain, language = "c++", requested_features = [], unsupported_features = []):
    """Returns a feature configuration: the rule's context, with the features that were asked for."""
    context = dict(
        actions = ctx.actions,
        bin_dir = ctx.bin_dir,
        disabled_features = unsupported_features,
        features = [name for name in requested_features if name not in unsupported_features],
        fragments = ctx.fragments,
        label = ctx.label,
        warn = ctx.warn,
        workspace_name = ctx.workspace_name,
    )
    if cc_toolchain.registered:
        return struct(enabled = configure(cc_toolchain, requested_features, unsupported_features), **context)
    return struct(enabled = clang_features(struct(**context), cc_toolchain), **context)

def is_enabled(*, feature_configuration, feature_name):
    """Whether a feature holds."""
    return feature_configuration.enabled.is_enabled(feature_name)

def action_is_enabled(*, feature_configuration, action_name):
    """Whether the toolchain can run an action."""
    return feature_configuration.enabled.has_action(action_name)

def get_tool_for_action(*, feature_configuration, action_name):
    """Returns the path of an action's program."""
    return feature_configuration.enabled.tool(action_name)

def get_execution_requirements(*, feature_configuration, action_name):
    """Returns the tags that this program needs, as a list."""
    return feature_configuration.enabled.execution_requirements(action_name)

def get_memory_inefficient_command_line(*, feature_configuration, action_name, variables):
    """Returns the arguments of an action, without the program."""
    return feature_configuration.enabled.command_line(action_name, variables.values)

def get_environment_variables(*, feature_configuration, action_name, variables):
    """Returns the environment of an action, as a dict."""
    return feature_configuration.enabled.environment(action_name, variables.values)

def _list(values):
    return values.to_list() if type(values) == "depset" else list(values or [])

def _path(file):
    return file.path if type(file) == "File" else file

def _present_if(condition):
    return "" if condition else None

def empty_variables():
    """Returns no variables."""
    return struct(values = {})

def create_compile_variables(
        *,
        cc_toolchain,
        feature_configuration,
        source_file = None,
        output_file = None,
        user_compile_flags = None,
        includes = None,
        include_directories = None,
        quote_include_directories = None,
        system_include_directories = None,
        framework_include_directories = None,
        preprocessor_defines = None,
        thinlto_index = None,
        thinlto_input_bitcode_file = None,
        thinlto_output_object_file = None,
        use_pic = False,
        add_legacy_cxx_options = False,
        variables_extension = None):
    """Returns the variables of a compile. As in Bazel, `--copt` is not among them: it is in `ctx.fragments.cpp`."""
    target_flags = cc_toolchain.registered.target_flags if cc_toolchain.registered else []
    return struct(values = {
        "framework_include_paths": _list(framework_include_directories),
        "include_paths": _list(include_directories),
        "includes": _list(includes) or None,
        "output_file": _path(output_file),
        "pic": _present_if(use_pic),
        "preprocessor_defines": _list(preprocessor_defines),
        "quote_include_paths": _list(quote_include_directories),
        "source_file": _path(source_file),
        "sysroot": cc_toolchain.sysroot,
        "system_include_paths": _list(system_include_directories),
        "thinlto_index": thinlto_index,
        "thinlto_input_bitcode_file": thinlto_input_bitcode_file,
        "thinlto_output_object_file": thinlto_output_object_file,
        "user_compile_flags": target_flags + _list(user_compile_flags),
    } | (variables_extension or {}))

def create_link_variables(
        *,
        cc_toolchain,
        feature_configuration,
        library_search_directories = None,
        runtime_library_search_directories = None,
        user_link_flags = None,
        output_file = None,
        param_file = None,
        is_using_linker = True,
        is_linking_dynamic_library = False,
        must_keep_debug = True,
        use_test_only_flags = False,
        is_static_linking_mode = True):
    """Returns the variables of a link, or of an archive if not `is_using_linker`."""
    return struct(values = {
        "force_pic": _present_if(feature_configuration.fragments.cpp.force_pic()),
        "is_cc_test": use_test_only_flags,
        "library_search_directories": _list(library_search_directories),
        "linker_param_file": _path(param_file),
        "linkstamp_paths": [],
        "output_execpath": _path(output_file),
        "runtime_library_search_directories": _list(runtime_library_search_directories),
        "strip_debug_symbols": _present_if(not must_keep_debug and strips_debug(feature_configuration.fragments.cpp, [cc_toolchain.mode], False)),
        "sysroot": cc_toolchain.sysroot,
        "user_link_flags": _list(user_link_flags) if is_using_linker else [],
    })
