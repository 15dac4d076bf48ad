load("//cc:action_names.bzl", "ACTION_NAMES", "ACTION_NAME_GROUPS")
load("//cc/toolchains:actions.bzl", "cc_action_type", "cc_action_type_set")

package(default_visibility = ["//visibility:public"])

KINDS = {getattr(ACTION_NAMES, name): name for name in dir(ACTION_NAMES)} | {"ld_embed_data": "ld_embed_data_action"}

[cc_action_type(
    name = name,
    action_name = action,
) for action, name in KINDS.items()]

COMPILING = ACTION_NAME_GROUPS.all_cc_compile_actions

SETS = {
    "all_actions": [action for action in KINDS if action != ACTION_NAMES.dwp],
    "ar_actions": [ACTION_NAMES.cpp_link_static_library, ACTION_NAMES.objc_fully_link],
    "assembly_actions": [ACTION_NAMES.assemble, ACTION_NAMES.preprocess_assemble],
    "c_compile_actions": [ACTION_NAMES.c_compile],
    "compile_actions": COMPILING,
    "compile_actions_without_header_parsing": [action for action in COMPILING if action != ACTION_NAMES.cpp_header_parsing],
    "cpp20_module_actions": [ACTION_NAMES.cpp20_module_compile, ACTION_NAMES.cpp20_module_codegen, ACTION_NAMES.cpp_module_deps_scanning],
    "cpp_compile_actions": ACTION_NAME_GROUPS.all_cpp_compile_actions,
    "dynamic_library_link_actions": ACTION_NAME_GROUPS.dynamic_library_link_actions,
    "ld_embed_data": ["ld_embed_data"],
    "link_actions": ACTION_NAME_GROUPS.all_cc_link_actions,
    "link_executable_actions": ACTION_NAME_GROUPS.cc_link_executable_actions,
    "nodeps_dynamic_library_link_actions": ACTION_NAME_GROUPS.nodeps_dynamic_library_link_actions,
    "source_compile_actions": [action for action in COMPILING if action != ACTION_NAMES.lto_backend],
    "transitive_link_actions": ACTION_NAME_GROUPS.transitive_link_actions,
}

[cc_action_type_set(
    name = name,
    actions = [KINDS[action] for action in actions],
) for name, actions in SETS.items()]
