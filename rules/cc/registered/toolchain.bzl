"""cc_toolchain: a compiler of the user's, whose command lines come from features."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES", "ALL_CC_COMPILE_ACTION_NAMES", "ALL_CC_LINK_ACTION_NAMES")
load("//rules/cc:flags.bzl", "CcToolchainInfo", "FILE_NAMES", "architecture", "is_this_machine", "machine_flags")
load("//rules/target:info.bzl", "TargetInfo")
load("//rules/target:transitions.bzl", "on_cpu")
load(":config.bzl", "CcToolchainConfigInfo")
load(":legacy_features.bzl", "with_legacy_actions", "with_legacy_features")

_ACTIONS = [
    name
    for name in ALL_CC_COMPILE_ACTION_NAMES + ALL_CC_LINK_ACTION_NAMES + [ACTION_NAMES.cpp_link_static_library, ACTION_NAMES.strip]
    if not name.startswith("objc")
]

_PROGRAMS = {
    "ar": ACTION_NAMES.cpp_link_static_library,
    "gcc": ACTION_NAMES.c_compile,
    "gcov": ACTION_NAMES.gcov,
    "objcopy": ACTION_NAMES.objcopy_embed_data,
    "strip": ACTION_NAMES.strip,
} | {name: None for name in ("cpp", "ld", "nm", "objdump")}

def _exec_path(folder, path):
    return path if not path or path.startswith("/") else "%s/%s" % (folder or ".", path)

def _package_folder(label):
    return "/".join([part for part in (label.workspace_root, label.package) if part])

def _programs(folder, tool_paths, action_configs):
    """Returns the exec path of each. One that is not in `tool_paths` is the file that runs its action, if there is one."""
    files = {each.action_name: each.tools[0].tool.path for each in action_configs if each.tools and each.tools[0].tool}
    return {name: _exec_path(folder, tool_paths.get(name, "")) or files.get(action, "") for name, action in _PROGRAMS.items()}

def _folder(text, folder, sysroot):
    """Returns the exec path of a sysroot or of a built-in include folder."""
    if text.startswith("%package("):
        package, _, rest = text.removeprefix("%package(").partition(")%")
        repository, _, package = package.partition("//")
        root = "external/" + repository.lstrip("@") if repository.lstrip("@") else ""
        return "/".join([part for part in (root, package) if part]) + rest
    return text.replace("%sysroot%", sysroot).replace("%crosstool_top%", folder).removeprefix("%workspace%/")

def _typed_target_flags(processor, config):
    """Returns what the typed target asks of a compiler that takes gcc's flags."""
    triple = processor.triple
    own = [architecture(config.target_system_name), architecture(config.target_cpu)]
    if triple and not is_this_machine(triple) and architecture(triple) not in own:
        fail("the typed target is for %s, and this toolchain is not: say what it is for in the target_compatible_with of its toolchain()" % triple)
    flags = machine_flags(triple, processor) + (["-ffast-math"] if processor.fast_math else [])
    if "opt-level" in processor.options:
        flags.append("-O%d" % processor.options["opt-level"])

    # The compiler refuses one that it spells otherwise.
    return flags + [("-mno-" if name.startswith("-") else "-m") + name[1:] for name in processor.features]

def _runtime_libraries(files):
    def libraries(*, feature_configuration):
        if not feature_configuration.enabled.is_enabled("static_link_cpp_runtimes"):
            return depset()
        return depset(files)

    return libraries

def _needs_pic(*, feature_configuration):
    return feature_configuration.enabled.is_enabled("supports_pic") or feature_configuration.fragments.cpp.force_pic()

def _cc_toolchain(ctx):
    config = ctx.attr.toolchain_config[CcToolchainConfigInfo]
    folder = _package_folder(ctx.label)
    tool_paths = {each.name: each.path for each in config.tool_paths}
    features, action_configs = config.features, config.action_configs
    if "no_legacy_features" not in [each.name for each in features]:
        features, action_configs = with_legacy_features(features), with_legacy_actions(action_configs, tool_paths)
    if ctx.configuration.coverage_enabled:
        ctx.warn("what this toolchain compiles is not measured: coverage needs pybuild's own clang")

    programs = _programs(folder, tool_paths, config.action_configs)
    libc = ctx.attr.libc_top
    sysroot = _package_folder(libc.label) if libc else _folder(config.builtin_sysroot, folder, "")
    variables = {name.upper(): programs[name] for name in ("ar", "ld", "nm", "objcopy", "strip")} | {
        "ABI": config.abi_version,
        "ABI_GLIBC_VERSION": config.abi_libc_version,
        "CC": programs["gcc"],
        "CC_FLAGS": "",
        "C_COMPILER": config.compiler,
    } | {each.name: each.value for each in config.make_variables}
    if sysroot:
        variables["CC_FLAGS"] = (variables["CC_FLAGS"] + " --sysroot=" + sysroot).strip()

    def files(*attributes):
        return depset(transitive = [(getattr(ctx.attr, name) or ctx.attr.all_files).files for name in attributes] + ([libc.files] if libc else []))

    info = CcToolchainInfo(
        all_files = files("all_files"),
        ar_executable = programs["ar"],
        built_in_include_directories = [_folder(each, folder, sysroot) for each in config.cxx_builtin_include_directories],
        compiler = config.compiler,
        compiler_executable = programs["gcc"],
        coverage_tools = [],
        cpu = config.target_cpu,
        dynamic_runtime_lib = _runtime_libraries(ctx.files.dynamic_runtime_lib),
        file_names = FILE_NAMES | {each.category_name: (each.prefix, each.extension) for each in config.artifact_name_patterns},
        gcov_executable = programs["gcov"],
        ld_executable = programs["ld"],
        libc = config.target_libc,
        make_variables = variables,
        mode = ctx.var["COMPILATION_MODE"],
        needs_pic_for_dynamic_libraries = _needs_pic,
        nm_executable = programs["nm"],
        objcopy_executable = programs["objcopy"],
        objdump_executable = programs["objdump"],
        preprocessor_executable = programs["cpp"],
        registered = struct(
            always_requested = _ACTIONS + [ctx.var["COMPILATION_MODE"], "host" if ctx.configuration.is_tool_configuration() else "nonhost"],
            ar_files = files("ar_files"),
            as_files = files("as_files", "compiler_files"),
            compiler_files = files("compiler_files"),
            dynamic_runtime = ctx.files.dynamic_runtime_lib,
            features = toolchain_features(features = features, action_configs = action_configs, tool_folder = folder),
            label = str(ctx.label).removeprefix("@@"),
            linker_files = files("linker_files"),
            module_map = ctx.file.module_map,
            static_runtime = ctx.files.static_runtime_lib,
            supports_param_files = ctx.attr.supports_param_files,
            target_flags = _typed_target_flags(ctx.attr._target[0][TargetInfo], config),
        ),
        static_runtime_lib = _runtime_libraries(ctx.files.static_runtime_lib),
        strip_executable = programs["strip"],
        sysroot = sysroot or None,
        target_gnu_system_name = config.target_system_name,
        toolchain_id = config.toolchain_id,
        trim_map = ctx.file._trim_map,
    )
    return [
        info,
        DefaultInfo(files = info.all_files),
        platform_common.TemplateVariableInfo(variables),
        platform_common.ToolchainInfo(cc = info, cc_provider_in_toolchain = True),
    ]

def _tool_files(doc, **options):
    return attr.label(doc = doc, allow_files = True, **options)

cc_toolchain = rule(
    implementation = _cc_toolchain,
    doc = "A C and C++ compiler with its tools, for a `toolchain` of the type `@rules_cc//cc:toolchain_type`.",
    attrs = {
        "toolchain_config": attr.label(providers = [CcToolchainConfigInfo], mandatory = True, doc = "Its tools and features."),
        "all_files": _tool_files("All that its tools need. It stands in for each of the next four that is not given.", mandatory = True),
        "compiler_files": _tool_files("What compiling needs."),
        "as_files": _tool_files("What assembling needs too."),
        "ar_files": _tool_files("What archiving needs."),
        "linker_files": _tool_files("What linking needs."),
        "libc_top": attr.label(doc = "Files for every action. Its package is the sysroot."),
        "static_runtime_lib": attr.label(allow_files = True, doc = "Archives for the feature `static_link_cpp_runtimes`."),
        "dynamic_runtime_lib": attr.label(allow_files = True, doc = "What takes their place where libraries are loaded."),
        "module_map": attr.label(allow_single_file = True, doc = "The module `crosstool`, for `layering_check`."),
        "supports_param_files": attr.bool(default = True, doc = "Whether a long command may go into a response file."),
        "_target": attr.label(default = "//rules/target:current", cfg = on_cpu),
        "_trim_map": attr.label(default = "//rules/cc:trim_map.awk", allow_single_file = True),
    } | {
        name: _tool_files("No action of pybuild needs these.")
        for name in ("compiler_files_without_includes", "coverage_files", "dwp_files", "objcopy_files", "strip_files")
    } | {
        "exec_transition_for_inputs": attr.bool(default = True, doc = "As in Bazel, it has no effect."),
        "supports_header_parsing": attr.bool(doc = "It has no effect: headers are not compiled alone."),
        "toolchain_identifier": attr.string(doc = "As in Bazel, it has no effect."),
    },
    provides = [CcToolchainInfo],
)
