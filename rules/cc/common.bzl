"""The part of Bazel's `cc_common` that rules use to make, merge, compile and link libraries."""

load(":compile.bzl", "compile_sources", "language_of")
load(":flags.bzl", "CcToolchainInfo")
load(":headers.bzl", "move_headers", "repository_roots")
load(
    ":info.bzl",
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
load(":link.bzl", "library_file_name", "link_inputs")

def _configure_features(*, ctx, cc_toolchain, language = "c++", requested_features = [], unsupported_features = []):
    """Returns a feature configuration: the rule's context, with the features that were asked for."""
    return struct(
        actions = ctx.actions,
        bin_dir = ctx.bin_dir,
        disabled_features = unsupported_features,
        features = [name for name in requested_features if name not in unsupported_features],
        fragments = ctx.fragments,
        label = ctx.label,
        workspace_name = ctx.workspace_name,
    )

def _is_enabled(*, feature_configuration, feature_name):
    return feature_name in feature_configuration.features or feature_name in ("pic", "supports_pic", "supports_dynamic_linker")

def _outputs(objects):
    return struct(objects = objects, pic_objects = objects)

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
    moved, moved_folders = move_headers(ctx, name, public_hdrs, strip_include_prefix, include_prefix)
    context = extend_compilation_contexts(
        compilation_contexts,
        public_headers = moved + public_hdrs,
        private_headers = private_hdrs,
        textual_headers = textual_hdrs,
        defines = defines,
        local_defines = local_defines,
        includes = moved_folders + includes,
        quote_includes = repository_roots(ctx) + quote_includes,
        system_includes = system_includes,
    )
    return context, _outputs(compile_sources(
        ctx,
        cc_toolchain,
        name,
        srcs,
        context,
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
    output = actions.declare_file(library_file_name(name, "so") if shared else name)
    loaded = link_inputs(
        feature_configuration,
        cc_toolchain,
        output,
        compilation_outputs.objects if compilation_outputs else [],
        extend_linking_contexts(linking_contexts).linker_inputs.to_list(),
        linkopts = user_link_flags,
        inputs = additional_inputs.to_list() if type(additional_inputs) == "depset" else additional_inputs,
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
    compile = _compile,
    configure_features = _configure_features,
    create_compilation_context = create_compilation_context,
    create_compilation_outputs = _create_compilation_outputs,
    create_library_to_link = create_library_to_link,
    create_linker_input = create_linker_input,
    create_linking_context = create_linking_context,
    create_linking_context_from_compilation_outputs = _create_linking_context_from_compilation_outputs,
    is_enabled = _is_enabled,
    link = _link,
    merge_cc_infos = merge_cc_infos,
    merge_compilation_contexts = merge_compilation_contexts,
    merge_compilation_outputs = _merge_compilation_outputs,
    merge_linking_contexts = merge_linking_contexts,
)
