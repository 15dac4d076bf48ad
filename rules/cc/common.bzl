"""The part of Bazel's `cc_common` that rules use to make, merge, compile and link libraries, and to call the tools."""

load("//rules/cc/registered:config.bzl", "create_cc_toolchain_config_info")
load(
    ":commands.bzl",
    "action_is_enabled",
    "configure_features",
    "create_compile_variables",
    "create_link_variables",
    "empty_variables",
    "get_environment_variables",
    "get_execution_requirements",
    "get_memory_inefficient_command_line",
    "get_tool_for_action",
    "is_enabled",
)
load(":compile.bzl", "compile_sources", "language_of")
load(":flags.bzl", "CcToolchainInfo", "file_name")
load(":headers.bzl", "move_headers", "search_paths", "with_moved")
load(
    ":info.bzl",
    "NO_DEBUG_FILES",
    "create_compilation_context",
    "create_library_to_link",
    "create_linker_input",
    "create_linking_context",
    "extend_compilation_contexts",
    "extend_linking_contexts",
    "merge_cc_infos",
    "merge_compilation_contexts",
    "merge_linking_contexts",
)
load(":library.bzl", "package_objects")
load(":link.bzl", "link_inputs")

visibility("//rules/...")

def _as_list(values):
    return values.to_list() if type(values) == "depset" else list(values)

def _no_temporary_files():
    return depset()

def _outputs(objects):
    return struct(objects = objects, pic_objects = objects, temps = _no_temporary_files)

def _debug_context(sources = None):
    """Debug information stays in the objects, so there are no .dwo files to collect."""
    return NO_DEBUG_FILES

def _create_compilation_outputs(*, objects = None, pic_objects = None):
    return _outputs((pic_objects or objects or depset()).to_list())

def _merge_compilation_outputs(*, compilation_outputs = []):
    return _outputs([file for outputs in compilation_outputs for file in outputs.objects])

def _compile(
        *,
        actions,
        feature_configuration,
        cc_toolchain,
        name,
        srcs = [],
        public_hdrs = [],
        private_hdrs = [],
        textual_hdrs = [],
        includes = [],
        quote_includes = [],
        system_includes = [],
        defines = [],
        local_defines = [],
        include_prefix = "",
        strip_include_prefix = "",
        user_compile_flags = [],
        conly_flags = [],
        cxx_flags = [],
        compilation_contexts = [],
        additional_inputs = [],
        disallow_nopic_outputs = False):
    ctx = feature_configuration
    for source in srcs:
        if not language_of(source):
            fail("srcs: %s is not a C, C++ or assembly source" % source.short_path)
    moved, moved_folders = move_headers(ctx, name, public_hdrs, strip_include_prefix, include_prefix, textual_hdrs)
    context = extend_compilation_contexts(
        compilation_contexts,
        public_headers = with_moved(public_hdrs, moved),
        private_headers = private_hdrs,
        textual_headers = with_moved(textual_hdrs, moved),
        defines = defines,
        local_defines = local_defines,
        **search_paths(ctx, includes, moved_folders, quote_includes = quote_includes, system_includes = system_includes)
    )
    return context, _outputs(compile_sources(
        ctx,
        cc_toolchain,
        name,
        srcs,
        context,
        own = context,
        direct = compilation_contexts,
        copts = user_compile_flags,
        conlyopts = conly_flags,
        cxxopts = cxx_flags,
        inputs = additional_inputs,
    ))

def _create_linking_context_from_compilation_outputs(
        *,
        actions,
        feature_configuration,
        cc_toolchain,
        name,
        compilation_outputs,
        user_link_flags = [],
        linking_contexts = [],
        alwayslink = False,
        additional_inputs = [],
        disallow_dynamic_library = False):
    ctx, library = feature_configuration, None
    if compilation_outputs.objects:
        library = package_objects(
            ctx,
            cc_toolchain,
            name,
            compilation_outputs.objects,
            alwayslink = alwayslink,
            static_only = disallow_dynamic_library,
            linkopts = _as_list(user_link_flags),
            inputs = _as_list(additional_inputs),
            contexts = linking_contexts,
        )
    linker_input = create_linker_input(
        owner = ctx.label,
        libraries = [library] if library else [],
        user_link_flags = user_link_flags,
        additional_inputs = additional_inputs,
    )
    return extend_linking_contexts(linking_contexts, [linker_input]), struct(library_to_link = library, executable = None)

def _link(
        *,
        actions,
        feature_configuration,
        cc_toolchain,
        name,
        compilation_outputs = None,
        user_link_flags = [],
        linking_contexts = [],
        output_type = "executable",
        link_deps_statically = True,
        stamp = 0,
        additional_inputs = []):
    if output_type not in ("executable", "dynamic_library"):
        fail("output_type must be 'executable' or 'dynamic_library', not '%s'" % output_type)
    shared = output_type == "dynamic_library"
    output = actions.declare_file(file_name(cc_toolchain, output_type, name))
    loaded = link_inputs(
        feature_configuration,
        cc_toolchain,
        output,
        compilation_outputs.objects if compilation_outputs else [],
        extend_linking_contexts(linking_contexts).linker_inputs.to_list(),
        linkopts = user_link_flags,
        inputs = _as_list(additional_inputs),
        shared = shared,
        prefer_static = link_deps_statically,
    )
    return struct(
        executable = None if shared else output,
        library_to_link = create_library_to_link(dynamic_library = output) if shared else None,
        runtime_files = loaded,
    )

cc_common = struct(
    CcToolchainInfo = CcToolchainInfo,
    action_is_enabled = action_is_enabled,
    compile = _compile,
    configure_features = configure_features,
    create_cc_toolchain_config_info = create_cc_toolchain_config_info,
    create_compilation_context = create_compilation_context,
    create_compilation_outputs = _create_compilation_outputs,
    create_compile_variables = create_compile_variables,
    create_debug_context = _debug_context,
    create_library_to_link = create_library_to_link,
    create_link_variables = create_link_variables,
    create_linker_input = create_linker_input,
    create_linking_context = create_linking_context,
    create_linking_context_from_compilation_outputs = _create_linking_context_from_compilation_outputs,
    empty_variables = empty_variables,
    get_environment_variables = get_environment_variables,
    get_execution_requirements = get_execution_requirements,
    get_memory_inefficient_command_line = get_memory_inefficient_command_line,
    get_tool_for_action = get_tool_for_action,
    is_enabled = is_enabled,
    link = _link,
    merge_cc_infos = merge_cc_infos,
    merge_compilation_contexts = merge_compilation_contexts,
    merge_compilation_outputs = _merge_compilation_outputs,
    merge_debug_context = _debug_context,
    merge_linking_contexts = merge_linking_contexts,
)
