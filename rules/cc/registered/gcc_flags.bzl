"""How an action's variables become flags, for a compiler that is like gcc."""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "flag_group", "variable_with_value")

def _given(variable, *flags):
    """Is `flags` if there is such a variable. `{}` stands for its value."""
    return flag_group([flag.replace("{}", "%{" + variable + "}") for flag in flags], expand_if_available = variable)

def _each(variable, *flags):
    return flag_group(_given(variable, *flags).flags, iterate_over = variable, expand_if_available = variable)

def _library(kind, flag):
    return flag_group([flag + "%{libraries_to_link.name}"], expand_if_equal = variable_with_value("libraries_to_link.type", kind))

def _libraries(*groups):
    return flag_group(flag_groups = groups, iterate_over = "libraries_to_link", expand_if_available = "libraries_to_link")

# Most keys are the names of features.
FLAG_GROUPS = {
    "archiver_flags": [flag_group(["rcsD"]), _given("output_execpath", "{}"), _libraries(_library("object_file", ""))],
    "check_modules": [flag_group(["-fmodules-strict-decluse", "-Wprivate-header"])],
    "compiler_input_flags": [_given("source_file", "-c", "{}")],
    "compiler_output_flags": [_given("output_assembly_file", "-S"), _given("output_preprocess_file", "-E"), _given("output_file", "-o", "{}")],
    "dependency_file": [_given("dependency_file", "-MD", "-MF", "{}")],
    "force_pic_flags": [_given("force_pic", "-pie")],
    "fully_static_link": [flag_group(["-static"])],
    "include_paths": [
        _each("quote_include_paths", "-iquote", "{}"),
        _each("include_paths", "-I{}"),
        _each("system_include_paths", "-isystem", "{}"),
        _each("framework_include_paths", "-F{}"),
    ],
    "includes": [_each("includes", "-include", "{}")],
    "libraries_to_link": [_libraries(
        flag_group(["-Wl,-whole-archive"], expand_if_true = "libraries_to_link.is_whole_archive"),
        _library("object_file", ""),
        _library("static_library", ""),
        _library("dynamic_library", "-l"),
        _library("versioned_dynamic_library", "-l:"),
        flag_group(["-Wl,-no-whole-archive"], expand_if_true = "libraries_to_link.is_whole_archive"),
    )],
    "library_search_directories": [_each("library_search_directories", "-L{}")],
    "linker_param_file": [_given("linker_param_file", "@{}")],
    "other_modules": [_each("dependent_module_map_files", "-fmodule-map-file={}")],
    "output_execpath_flags": [_given("output_execpath", "-o", "{}")],
    "own_module": [_given("module_name", "-fmodule-name={}"), _given("module_map_file", "-fmodule-map-file={}")],
    "pic": [_given("pic", "-fPIC")],
    "preprocessor_defines": [_each("preprocessor_defines", "-D{}")],
    "random_seed": [_given("output_file", "-frandom-seed={}")],
    "runtime_library_search_directories": [_each("runtime_library_search_directories", "-Xlinker", "-rpath", "-Xlinker", "$ORIGIN/{}")],
    "set_soname": [_given("runtime_solib_name", "-Wl,-soname,{}")],
    "shared_flag": [flag_group(["-shared"])],
    "static_libgcc": [flag_group(["-static-libgcc"])],
    "strip": [flag_group(["-S", "-p"]), _given("output_file", "-o", "{}"), _each("stripopts", "{}"), _given("input_file", "{}")],
    "strip_debug_symbols": [_given("strip_debug_symbols", "-Wl,-S")],
    "sysroot": [_given("sysroot", "--sysroot={}")],
    "thin_lto": [flag_group(["-flto=thin"])],
    "user_compile_flags": [_each("user_compile_flags", "{}")],
    "user_link_flags": [_each("user_link_flags", "{}")],
}
