load("//cc/toolchains:feature_set.bzl", "cc_feature_set")
load("//cc/toolchains/impl:external_feature.bzl", "cc_external_feature")

package(default_visibility = ["//visibility:public"])

NAMES = """
    archiver_flags autofdo build_interface_libraries compiler_input_flags compiler_output_flags coverage
    cs_fdo_instrument cs_fdo_optimize default_compile_flags dependency_file dynamic_library_linker_tool
    fdo_instrument fdo_optimize fdo_prefetch_hints fission_support force_pic_flags fully_static_link
    gcc_coverage_map_format generate_dsym_file include_paths includes legacy_compile_flags legacy_link_flags
    libraries_to_link library_search_directories linker_param_file linkstamps llvm_coverage_map_format
    output_execpath_flags per_object_debug_info pic preprocessor_defines random_seed
    runtime_library_search_directories shared_flag static_libgcc strip_debug_symbols unfiltered_compile_flags
    user_compile_flags user_link_flags
""".split()

[cc_external_feature(
    name = name,
    feature_name = name,
    overridable = True,
) for name in NAMES]

cc_feature_set(
    name = "all_legacy_builtin_features",
    all_of = NAMES,
)
