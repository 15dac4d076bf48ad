load("//cc/toolchains:feature_set.bzl", "cc_feature_set")

package(default_visibility = ["//visibility:public"])

exports_files(["sysroot.bzl"])

# In the order of their flags.
PACKAGES = """
    sanitize_pwd archiver_flags pic_flags libraries_to_link linker_param_file preprocessor_defines random_seed
    runtime_library_search_directories shared_flag strip_debug_symbols strip_flags objc_arc_flags soname_flags
    static_libgcc include_flags fission_flags link_flags linkstamp_flags library_search_directories dependency_file
    compile_flags compiler_input_flags compiler_output_flags
""".split()

cc_feature_set(
    name = "experimental_replace_legacy_action_config_features",
    all_of = ["//cc/toolchains/args/%s:feature" % name for name in PACKAGES],
)
