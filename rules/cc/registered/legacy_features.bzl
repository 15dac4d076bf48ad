"""What a toolchain has unless it defines `no_legacy_features`: how to call a compiler that is like gcc."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "feature", "flag_group", "flag_set", "tool", "variable_with_value", "with_feature_set")

visibility("//rules/...")

_COMPILERS = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
_PREPROCESSING = _COMPILERS + [ACTION_NAMES.preprocess_assemble, ACTION_NAMES.cpp_header_parsing, ACTION_NAMES.cpp_module_compile, ACTION_NAMES.linkstamp_compile]
COMPILING = _PREPROCESSING + [ACTION_NAMES.assemble, ACTION_NAMES.cpp_module_codegen, ACTION_NAMES.lto_backend]
_SHARED = [ACTION_NAMES.cpp_link_dynamic_library, ACTION_NAMES.cpp_link_nodeps_dynamic_library]
_PROGRAM = [ACTION_NAMES.cpp_link_executable]
_WITH_DEPENDENCIES = _PROGRAM + [ACTION_NAMES.cpp_link_dynamic_library]
LINKING = _PROGRAM + _SHARED
_ARCHIVING = [ACTION_NAMES.cpp_link_static_library]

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

def _feature(name, actions, groups, enabled = False, with_features = []):
    return feature(name, enabled, [flag_set(actions, with_features, groups)])

def _given(variable, *flags):
    """Is `flags` if there is such a variable. `{}` stands for its value."""
    return flag_group([flag.replace("{}", "%{" + variable + "}") for flag in flags], expand_if_available = variable)

def _each(variable, *flags):
    return flag_group(_given(variable, *flags).flags, iterate_over = variable, expand_if_available = variable)

def _library(kind, flag):
    return flag_group([flag + "%{libraries_to_link.name}"], expand_if_equal = variable_with_value("libraries_to_link.type", kind))

def _libraries(*groups):
    return flag_group(flag_groups = groups, iterate_over = "libraries_to_link", expand_if_available = "libraries_to_link")

def _before_the_toolchains():
    return [
        _feature("dependency_file", COMPILING, [_given("dependency_file", "-MD", "-MF", "{}")], True),
        _feature("random_seed", _COMPILERS, [_given("output_file", "-frandom-seed={}")], True),
        _feature("pic", COMPILING, [_given("pic", "-fPIC")], True),
        _feature("preprocessor_defines", _PREPROCESSING, [_each("preprocessor_defines", "-D{}")], True),
        _feature("includes", _PREPROCESSING, [_each("includes", "-include", "{}")], True),
        _feature("include_paths", _PREPROCESSING, [
            _each("quote_include_paths", "-iquote", "{}"),
            _each("include_paths", "-I{}"),
            _each("system_include_paths", "-isystem", "{}"),
            _each("framework_include_paths", "-F{}"),
        ], True),
        _feature("shared_flag", _SHARED, [flag_group(["-shared"])]),
        _feature("output_execpath_flags", LINKING, [_given("output_execpath", "-o", "{}")]),
        _feature("runtime_library_search_directories", LINKING, [
            _each("runtime_library_search_directories", "-Xlinker", "-rpath", "-Xlinker", "$ORIGIN/{}"),
        ]),
        _feature("library_search_directories", LINKING, [_each("library_search_directories", "-L{}")]),
        _feature("archiver_flags", _ARCHIVING, [flag_group(["rcsD"]), _given("output_execpath", "{}"), _libraries(_library("object_file", ""))]),
        _feature("libraries_to_link", LINKING, [_libraries(
            flag_group(["-Wl,-whole-archive"], expand_if_true = "libraries_to_link.is_whole_archive"),
            _library("object_file", ""),
            _library("static_library", ""),
            _library("dynamic_library", "-l"),
            _library("versioned_dynamic_library", "-l:"),
            flag_group(["-Wl,-no-whole-archive"], expand_if_true = "libraries_to_link.is_whole_archive"),
        )]),
        _feature("force_pic_flags", _PROGRAM, [_given("force_pic", "-pie")]),
        _feature("user_link_flags", LINKING, [_each("user_link_flags", "{}")]),
        _feature("static_libgcc", _WITH_DEPENDENCIES, [flag_group(["-static-libgcc"])], True, [with_feature_set(["static_link_cpp_runtimes"])]),
        _feature("strip_debug_symbols", LINKING, [_given("strip_debug_symbols", "-Wl,-S")]),
    ] + [feature(name) for name in _WITHOUT_FLAGS]

def _after_the_toolchains():
    return [
        _feature("fully_static_link", _WITH_DEPENDENCIES, [flag_group(["-static"])]),
        _feature("user_compile_flags", COMPILING, [_each("user_compile_flags", "{}")], True),
        _feature("sysroot", _PREPROCESSING + LINKING, [_given("sysroot", "--sysroot={}")], True),
        _feature("linker_param_file", LINKING + _ARCHIVING, [_given("linker_param_file", "@{}")]),
        _feature("compiler_input_flags", COMPILING, [_given("source_file", "-c", "{}")], True),
        _feature("compiler_output_flags", COMPILING, [
            _given("output_assembly_file", "-S"),
            _given("output_preprocess_file", "-E"),
            _given("output_file", "-o", "{}"),
        ], True),
    ]

def legacy_features(*names):
    """Returns some of them, for a toolchain that gives them another place among its own."""
    by_name = {each.name: each for each in _before_the_toolchains() + _after_the_toolchains()}
    return [by_name[name] for name in names]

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
    stripping = [flag_group(["-S", "-p", "-o", "%{output_file}"]), _each("stripopts", "{}"), flag_group(["%{input_file}"])]
    defined = [each.action_name for each in own]
    return own + [
        action_config(action, tools = [tool(tool_paths[program])] if tool_paths.get(program) else [], flag_sets = flag_sets, implies = implies.split())
        for actions, program, implies, flag_sets in [
            (COMPILING, "gcc", _FOR_COMPILING, []),
            (_PROGRAM, "gcc", _FOR_LINKING + "force_pic_flags", []),
            (_SHARED, "gcc", _FOR_LINKING + "shared_flag", []),
            (_ARCHIVING, "ar", "archiver_flags linker_param_file", []),
            ([ACTION_NAMES.strip], "strip", "", [flag_set(flag_groups = stripping)]),
        ]
        for action in actions
        if action not in defined
    ]
