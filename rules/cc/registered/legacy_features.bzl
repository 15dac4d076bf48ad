"""What a toolchain has unless it defines `no_legacy_features`: how to call a compiler that is like gcc."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "feature", "flag_set", "tool", "with_feature_set")
load(":gcc_flags.bzl", "FLAG_GROUPS")

visibility("//rules/...")

_COMPILERS = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
_PREPROCESSING = _COMPILERS + [ACTION_NAMES.preprocess_assemble, ACTION_NAMES.cpp_header_parsing, ACTION_NAMES.cpp_module_compile, ACTION_NAMES.linkstamp_compile]
COMPILING = _PREPROCESSING + [ACTION_NAMES.assemble, ACTION_NAMES.cpp_module_codegen, ACTION_NAMES.lto_backend]
SHARED = [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_nodeps_dynamic_library]
_PROGRAM = [ACTION_NAMES.cpp_link_executable]
_WITH_DEPENDENCIES = _PROGRAM + [ACTION_NAMES.cpp_link_dynamic_library]
LINKING = _PROGRAM + SHARED
ARCHIVING = [ACTION_NAMES.cpp_link_static_library]

# A toolchain may refer to these. Their flags would need variables that no action has.
_WITHOUT_FLAGS = """
    autofdo build_interface_libraries coverage cs_fdo_instrument cs_fdo_optimize dynamic_library_linker_tool
    fdo_instrument fdo_optimize fdo_prefetch_hints fission_support gcc_coverage_map_format legacy_compile_flags
    legacy_link_flags linkstamps llvm_coverage_map_format per_object_debug_info propeller_optimize unfiltered_compile_flags
""".split()

_FOR_COMPILING = "legacy_compile_flags user_compile_flags sysroot unfiltered_compile_flags compiler_input_flags compiler_output_flags"
_FOR_LINKING = """
    strip_debug_symbols linkstamps output_execpath_flags runtime_library_search_directories library_search_directories
    libraries_to_link user_link_flags legacy_link_flags linker_param_file fission_support sysroot
"""

def _feature(name, actions, enabled = False, with_features = []):
    return feature(name, enabled, [flag_set(actions, with_features, FLAG_GROUPS[name])])

def _before_the_toolchains():
    return [
        _feature("dependency_file", COMPILING, True),
        _feature("random_seed", _COMPILERS, True),
        _feature("pic", COMPILING, True),
        _feature("preprocessor_defines", _PREPROCESSING, True),
        _feature("includes", _PREPROCESSING, True),
        _feature("include_paths", _PREPROCESSING, True),
        _feature("shared_flag", SHARED),
        _feature("output_execpath_flags", LINKING),
        _feature("runtime_library_search_directories", LINKING),
        _feature("library_search_directories", LINKING),
        _feature("archiver_flags", ARCHIVING),
        _feature("libraries_to_link", LINKING),
        _feature("force_pic_flags", _PROGRAM),
        _feature("user_link_flags", LINKING),
        _feature("static_libgcc", _WITH_DEPENDENCIES, with_features = [with_feature_set(["static_link_cpp_runtimes"])]),
        _feature("strip_debug_symbols", LINKING),
    ] + [feature(name) for name in _WITHOUT_FLAGS]

def _after_the_toolchains():
    return [
        _feature("fully_static_link", _WITH_DEPENDENCIES),
        _feature("user_compile_flags", COMPILING, True),
        _feature("sysroot", _PREPROCESSING + LINKING, True),
        _feature("linker_param_file", LINKING + ARCHIVING),
        _feature("compiler_input_flags", COMPILING, True),
        _feature("compiler_output_flags", COMPILING, True),
    ]

def legacy_features(names):
    """Returns some of them, for a toolchain that gives them another place among its own. `names` is a text."""
    by_name = {each.name: each for each in _before_the_toolchains() + _after_the_toolchains()}
    return [by_name[name] for name in names.split()]

def with_legacy_features(own):
    """Returns a toolchain's features in Bazel's order, with the legacy ones that it does not define itself."""
    defined = [each.name for each in own]
    leading = ("legacy_compile_flags", "default_compile_flags")
    return (
        [each for name in leading for each in own if each.name == name] +
        [each for each in _before_the_toolchains() if each.name not in defined] +
        [each for each in own if each.name not in leading] +
        [each for each in _after_the_toolchains() if each.name not in defined]
    )

def with_legacy_actions(own, tool_paths):
    """Returns a toolchain's action configs, and one for each other action whose tool is in `tool_paths`, a dict."""
    defined = [each.action_name for each in own]
    return own + [
        action_config(action, tools = [tool(tool_paths[program])] if tool_paths.get(program) else [], flag_sets = flag_sets, implies = implies.split())
        for actions, program, implies, flag_sets in [
            (COMPILING, "gcc", _FOR_COMPILING, []),
            (_PROGRAM, "gcc", _FOR_LINKING + "force_pic_flags", []),
            (SHARED, "gcc", _FOR_LINKING + "shared_flag", []),
            (ARCHIVING, "ar", "archiver_flags linker_param_file", []),
            ([ACTION_NAMES.strip], "strip", "", [flag_set(flag_groups = FLAG_GROUPS["strip"])]),
        ]
        for action in actions
        if action not in defined
    ]
