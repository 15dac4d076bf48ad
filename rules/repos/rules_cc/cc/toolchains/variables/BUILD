load("//cc/toolchains/impl:names.bzl", "cc_variable")

package(default_visibility = ["//visibility:public"])

NAMES = """
    attr_linkopts cc_library_exec_paths cpp_module_modmap_file cpp_module_output_file
    cs_fdo_instrument_path def_file_path dep_linkopts dependency_file
    dependent_module_map_files dsym_path external_include_paths fdo_instrument_path fdo_prefetch_hints_path
    fdo_profile_changelist fdo_profile_path filelist force_load_exec_paths force_pic framework_include_paths
    fully_linked_archive_path gcov_gcno_file generate_interface_library imported_library_exec_paths include
    include_paths includes input_file interface_library_builder_path interface_library_input_path
    interface_library_output_path is_cc_test is_using_fission legacy_compile_flags legacy_link_flags
    library_search_directories linked_binary linker_param_file
    linkmap_exec_path linkstamp_paths lto_indexing_bitcode_file memprof_profile_changelist module_files
    module_map_file module_name no_objc_arc objc_arc objc_library_exec_paths output_assembly_file output_execpath
    output_file output_preprocess_file pch_file per_object_debug_info_file pic preprocessor_defines
    propellor_optimize_ld_path quote_include_paths runtime_library_search_directories runtime_solib_name
    serialized_diagnostics_file source_file strip_debug_symbols stripopts system_include_paths thinlto_index
    thinlto_indexing_param_file thinlto_input_bitcode_file thinlto_merged_object_file thinlto_object_suffix_replace
    thinlto_output_object_file thinlto_param_file thinlto_prefix_replace unfiltered_compile_flags user_compile_flags
    user_link_flags
""".split()

[cc_variable(name = name) for name in NAMES]

[
    cc_variable(name = libraries + field)
    for libraries in ("libraries_to_link", "libraries_to_link.shared_libraries")
    for field in ("", ".is_whole_archive", ".name", ".object_files", ".path", ".type")
]
