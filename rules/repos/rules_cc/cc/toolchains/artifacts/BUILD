load("//cc/toolchains/impl:names.bzl", "cc_artifact_category")

package(default_visibility = ["//visibility:public"])

NAMES = """
    alwayslink_static_library clif_output_proto coverage_data_file cpp_module cpp_module_gcm cpp_module_ifc
    cpp_modules_ddi cpp_modules_info cpp_modules_modmap cpp_modules_modmap_input dynamic_library executable
    generated_assembly generated_header included_file_list interface_library object_file pic_file pic_object_file
    preprocessed_c_source preprocessed_cpp_source processed_header serialized_diagnostics_file static_library
""".split()

[cc_artifact_category(name = name) for name in NAMES]
