"""The configuration of a gcc or a clang for Linux, from lists of flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "feature_set", "flag_group", "flag_set", "tool_path", "with_feature_set")
load("@rules_cc//cc/toolchains/impl:convert.bzl", "convert_features")
load("@rules_cc//cc/toolchains/impl:info.bzl", "FeaturesInfo")
load("//rules/cc:sanitizers.bzl", "SANITIZERS")
load(":config.bzl", "CcToolchainConfigInfo", "create_cc_toolchain_config_info")
load(":gcc_flags.bzl", "FLAG_GROUPS")
load(":legacy_features.bzl", "ARCHIVING", "COMPILING", "LINKING", "SHARED", "legacy_features")

_C = [ACTION_NAMES.c_compile]
_CXX = [ACTION_NAMES.cpp_compile, ACTION_NAMES.cpp_header_parsing, ACTION_NAMES.linkstamp_compile]

def _flags(actions, flags, mode = None):
    """Returns a list of one `flag_set`, or of none if there are no flags."""
    return [flag_set(actions, [with_feature_set([mode])] if mode else [], [flag_group(flags)])] if flags else []

def _groups(actions, *names):
    return [flag_set(actions, flag_groups = FLAG_GROUPS[name]) for name in names]

def _layering_features(extra):
    return [
        feature("use_module_maps", requires = [feature_set(["module_maps"])], flag_sets = _groups(_C + _CXX, "own_module") + _flags(_C + _CXX, extra)),
        feature("module_maps", enabled = True),
        feature("layering_check", implies = ["use_module_maps"], flag_sets = _groups(_C + _CXX, "check_modules", "other_modules")),
    ]

def _sanitizer(name, kind):
    checks = ["-fno-omit-frame-pointer", "-fno-sanitize-recover=all", "-fsanitize=" + kind] + (["-fno-common"] if name in ("asan", "lsan") else [])
    return feature(name, flag_sets = _flags(COMPILING, checks) + _flags(LINKING, ["-fsanitize=" + kind]))

def _compile_flags(attrs):
    sets = [flag_set(COMPILING, [with_feature_set(not_features = ["thin_lto"])], [flag_group(["-U_FORTIFY_SOURCE"])])]
    sets += _flags(COMPILING, attrs.compile_flags)
    for mode in ("fastbuild", "dbg", "opt"):
        sets += _flags(COMPILING, getattr(attrs, mode + "_compile_flags"), mode)
    return sets + _flags(COMPILING, attrs.all_compile_flags) + _flags(_C, attrs.conly_flags) + _flags(_CXX, attrs.cxx_flags)

def _features(attrs):
    """In the order of their flags."""
    features = [
        feature("default_compile_flags", enabled = True, flag_sets = _compile_flags(attrs)),
        feature("thin_lto", flag_sets = _groups(_C + _CXX + LINKING, "thin_lto")),
        feature("archiver_flags", flag_sets = _groups(ARCHIVING, "archiver_flags") + _flags(ARCHIVING, attrs.archive_flags)),
    ]
    features += legacy_features("shared_flag output_execpath_flags runtime_library_search_directories library_search_directories force_pic_flags strip_debug_symbols")
    features += [_sanitizer(name, kind) for name, kind in (SANITIZERS | {"lsan": "leak"}).items()]
    features.append(feature("default_link_flags", enabled = True, flag_sets = _flags(LINKING, attrs.link_flags) + _flags(LINKING, attrs.opt_link_flags, "opt")))
    features += legacy_features("libraries_to_link user_link_flags")
    features += [
        feature("default_link_libs", enabled = True, flag_sets = _flags(LINKING, attrs.link_libs)),
        feature("static_libgcc", enabled = True, flag_sets = legacy_features("static_libgcc")[0].flag_sets),
    ]
    features += legacy_features("user_compile_flags sysroot compiler_input_flags compiler_output_flags")
    features += [
        feature("unfiltered_compile_flags", enabled = True, flag_sets = _flags(COMPILING, attrs.unfiltered_compile_flags)),
        feature("treat_warnings_as_errors", flag_sets = _flags(_C + _CXX, ["-Werror"]) + _flags(LINKING, ["-Wl,-fatal-warnings"])),
        feature("set_soname", flag_sets = _groups(SHARED, "set_soname")),
    ]
    features += [feature(name) for name in ("dbg", "fastbuild", "no_dotd_file", "opt", "static_link_cpp_runtimes")]
    features += [feature(name, enabled = True) for name in ("supports_dynamic_linker", "supports_pic")]
    if attrs.compiler == "clang":
        features += _layering_features(attrs.extra_flags_per_feature.get("use_module_maps", []))
    return features + convert_features(attrs.extra_enabled_features, attrs.extra_known_features)

def _cc_toolchain_config(ctx):
    attrs = ctx.attr
    if attrs.target_libc == "macosx":
        fail("target_libc: pybuild's cc_toolchain_config does not know macOS")
    return create_cc_toolchain_config_info(
        ctx = ctx,
        abi_libc_version = attrs.abi_libc_version,
        abi_version = attrs.abi_version,
        builtin_sysroot = attrs.builtin_sysroot,
        compiler = attrs.compiler,
        cxx_builtin_include_directories = attrs.cxx_builtin_include_directories,
        features = _features(attrs),
        target_cpu = attrs.cpu,
        target_libc = attrs.target_libc,
        target_system_name = attrs.target_system_name,
        tool_paths = [tool_path(name, path) for name, path in attrs.tool_paths.items()],
        toolchain_identifier = attrs.toolchain_identifier or ctx.label.name,
    )

_NAMES = "abi_libc_version abi_version cpu host_system_name target_libc target_system_name toolchain_identifier"

_FLAG_LISTS = {
    "compile_flags": "For every compile.",
    "fastbuild_compile_flags": "After those, for `-c fastbuild`.",
    "dbg_compile_flags": "After those, for `-c dbg`.",
    "opt_compile_flags": "After those, for `-c opt`.",
    "all_compile_flags": "After those, for every compile.",
    "conly_flags": "After those, for C.",
    "cxx_flags": "After those, for C++.",
    "unfiltered_compile_flags": "After the user's flags.",
    "link_flags": "For every link, before the objects.",
    "opt_link_flags": "After those, for `-c opt`.",
    "link_libs": "For every link, after the user's flags.",
    "archive_flags": "For the archiver, after the objects.",
    "coverage_compile_flags": "They have no effect.",
    "coverage_link_flags": "They have no effect.",
}

cc_toolchain_config = rule(
    implementation = _cc_toolchain_config,
    doc = "The `toolchain_config` of a gcc or a clang for Linux.",
    attrs = {
        "compiler": attr.string(mandatory = True, doc = "`gcc` or `clang`, as a `select` sees it."),
        "tool_paths": attr.string_dict(doc = "The paths of `gcc`, `ar` and other programs."),
        "builtin_sysroot": attr.string(doc = "The value of `--sysroot`."),
        "cxx_builtin_include_directories": attr.string_list(doc = "The folders that the compiler searches by itself."),
        "extra_enabled_features": attr.label_list(providers = [FeaturesInfo], doc = "Each is a `cc_feature` that is on unless it is turned off."),
        "extra_known_features": attr.label_list(providers = [FeaturesInfo], doc = "Each is a `cc_feature` that can be turned on."),
        "extra_flags_per_feature": attr.string_list_dict(doc = "More flags for `use_module_maps`."),
        "supports_start_end_lib": attr.bool(doc = "It has no effect: links take archives."),
    } | {
        name: attr.string(doc = "A name that rules can read from the toolchain.")
        for name in _NAMES.split()
    } | {name: attr.string_list(doc = doc) for name, doc in _FLAG_LISTS.items()},
    provides = [CcToolchainConfigInfo],
)
