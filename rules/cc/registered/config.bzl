"""What a `cc_toolchain` is configured by."""

CcToolchainConfigInfo = provider(doc = "Its fields are the arguments of `cc_common.create_cc_toolchain_config_info`.")

def create_cc_toolchain_config_info(
        *,
        ctx,
        toolchain_identifier,
        compiler,
        features = [],
        action_configs = [],
        artifact_name_patterns = [],
        cxx_builtin_include_directories = [],
        host_system_name = None,
        target_system_name = None,
        target_cpu = None,
        target_libc = None,
        abi_version = None,
        abi_libc_version = None,
        tool_paths = [],
        make_variables = [],
        builtin_sysroot = None,
        cc_target_os = None):
    """Returns a `CcToolchainConfigInfo`. The lists hold what the functions of cc_toolchain_config_lib.bzl make."""
    for name, kind, values in [
        ("features", "feature", features),
        ("action_configs", "action_config", action_configs),
        ("artifact_name_patterns", "artifact_name_pattern", artifact_name_patterns),
        ("tool_paths", "tool_path", tool_paths),
        ("make_variables", "make_variable", make_variables),
    ]:
        if [value for value in values if getattr(value, "type_name", None) != kind]:
            fail("%s: each item must come from %s()" % (name, kind))
    for feature in [each for each in features if not all([flags.actions for flags in getattr(each, "flag_sets", [])])]:
        fail("feature: a flag_set of '%s' has no 'actions'" % feature.name)
    for config in [each for each in action_configs if any([flags.actions for flags in getattr(each, "flag_sets", [])])]:
        fail("action_config: a flag_set of '%s' cannot have 'actions'" % config.action_name)
    return CcToolchainConfigInfo(
        abi_libc_version = abi_libc_version or "",
        abi_version = abi_version or "",
        action_configs = list(action_configs),
        artifact_name_patterns = artifact_name_patterns,
        builtin_sysroot = builtin_sysroot or "",
        compiler = compiler,
        cxx_builtin_include_directories = cxx_builtin_include_directories,
        features = list(features),
        make_variables = make_variables,
        target_cpu = target_cpu or "",
        target_libc = target_libc or "",
        target_system_name = target_system_name or "",
        tool_paths = tool_paths,
        toolchain_id = toolchain_identifier,
    )
