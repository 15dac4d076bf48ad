"""The ready-made features and flags in the packages below //cc/toolchains/args."""

load("@pybuild//rules/cc/registered:gcc_flags.bzl", "FLAG_GROUPS")
load("//cc:action_names.bzl", "ACTION_NAMES", "ACTION_NAME_GROUPS")
load("//cc:cc_toolchain_config_lib.bzl", "env_entry")
load("//cc/toolchains:feature_set.bzl", "cc_feature_set")
load(":info.bzl", "ArgsInfo", "ConstraintInfo", "arguments", "one_feature")

_COMPILE = ACTION_NAME_GROUPS.all_cc_compile_actions
_LINK = ACTION_NAME_GROUPS.all_cc_link_actions
_SHARED = ACTION_NAME_GROUPS.dynamic_library_link_actions
_ARCHIVE = [ACTION_NAMES.cpp_link_static_library]

def _flags(name, actions, groups = None, *, env = [], only_with = None, implies = [], requires = []):
    """`name` is the feature's, and by default the key of its `groups`. Some have none, since no action has their variables."""
    return struct(name = name, actions = actions, groups = FLAG_GROUPS.get(name, []) if groups == None else groups, env = env, only_with = only_with, implies = implies, requires = requires)

def _with_args(name, actions):
    """A package that has the same flags as a feature and as a `cc_args`."""
    return {"feature": _flags(name, actions), name: _flags(None, actions, FLAG_GROUPS[name])}

# Each package's targets. One without a feature's name is a `cc_args`. Where no target is `feature`, that is the set of all.
_PACKAGES = {
    "archiver_flags": _with_args("archiver_flags", _ARCHIVE),
    "compile_flags": {name + "_feature": _flags(name, _COMPILE) for name in ("legacy_compile_flags", "user_compile_flags", "unfiltered_compile_flags")},
    "compiler_input_flags": {"feature": _flags("compiler_input_flags", _COMPILE)},
    "compiler_output_flags": {"feature": _flags("compiler_output_flags", _COMPILE)},
    "def_file": {"def_file": _flags("def_file", _LINK)},
    "dependency_file": {"feature": _flags("dependency_file", _COMPILE)},
    "external_include_paths": {"external_include_paths": _flags(None, _COMPILE)},
    "fission_flags": {name: _flags(name, []) for name in ("fission_support", "per_object_debug_info")},
    "generate_linkmap": {"feature": _flags("generate_linkmap", _LINK)},
    "include_flags": {name: _flags(name, _COMPILE) for name in ("includes", "include_paths")},
    "layering_check": {
        "layering_check": _flags("layering_check", _COMPILE, FLAG_GROUPS["check_modules"] + FLAG_GROUPS["own_module"][::-1], implies = ["use_module_maps"]),
        "dependent_module_map_files_args": _flags(None, _COMPILE, FLAG_GROUPS["other_modules"]),
        "layering_check_args": _flags(None, _COMPILE, FLAG_GROUPS["check_modules"]),
        "module_map_file_args": _flags(None, _COMPILE, FLAG_GROUPS["own_module"][1:]),
        "module_name_args": _flags(None, _COMPILE, FLAG_GROUPS["own_module"][:1]),
        "module_maps": _flags("module_maps", []),
        "use_module_maps": _flags("use_module_maps", _COMPILE, FLAG_GROUPS["other_modules"], requires = [["module_maps"]]),
    },
    "libraries_to_link": _with_args("libraries_to_link", _LINK),
    "library_search_directories": {"feature": _flags("library_search_directories", _LINK)},
    "link_flags": {name: _flags(name, _LINK) for name in ("user_link_flags", "legacy_link_flags", "output_execpath_flags")},
    "linker_param_file": _with_args("linker_param_file", _LINK + _ARCHIVE),
    "linkstamp_flags": {"feature": _flags("linkstamps", _LINK)},
    "objc_arc_flags": {"feature": _flags("_objc_arc", [])},
    "pic_flags": {"force_pic_flags": _flags("force_pic_flags", ACTION_NAME_GROUPS.cc_link_executable_actions), "pic": _flags("pic", _COMPILE)},
    "preprocessor_defines": _with_args("preprocessor_defines", _COMPILE),
    "random_seed": _with_args("random_seed", _COMPILE),
    "runtime_library_search_directories": _with_args("runtime_library_search_directories", _LINK),
    "sanitize_pwd": {"feature": _flags("sanitize_pwd", _LINK + _ARCHIVE, env = [env_entry("PWD", "/proc/self/cwd")])},
    "shared_flag": _with_args("shared_flag", _SHARED),
    "soname_flags": {
        "feature": _flags("_soname_flags", []),
        "set_soname": _flags(None, _SHARED, FLAG_GROUPS["set_soname"]),
        "set_soname_feature": _flags("set_soname", _SHARED),
    },
    "static_libgcc": {"feature": _flags("static_libgcc", _LINK, only_with = "static_link_cpp_runtimes")},
    "strip_debug_symbols": _with_args("strip_debug_symbols", _LINK),
    "strip_flags": {"feature": _flags("strip_flags_feature", [ACTION_NAMES.strip], FLAG_GROUPS["strip"]), "strip_flags": _flags(None, [ACTION_NAMES.strip], FLAG_GROUPS["strip"])},
    "thin_lto": {"feature": _flags("thin_lto", [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile] + _LINK)},
}

def _stock(ctx):
    if ctx.target_platform_has_constraint(ctx.attr._macos[platform_common.ConstraintValueInfo]):
        fail("pybuild's ready-made flags are those of gcc and clang for ELF, and the target platform is macOS")
    entry = _PACKAGES[ctx.label.package.rpartition("/")[2]][ctx.label.name]
    constraints = [ConstraintInfo(all_of = [struct(name = entry.only_with, is_external = True)], none_of = [])] if entry.only_with else []
    args = [arguments(ctx.label, entry.actions, entry.groups, env = entry.env, constraints = constraints)]
    return one_feature(ctx.label, entry.name, args = args, implies = entry.implies, requires = entry.requires) if entry.name else [ArgsInfo(args = args)]

_cc_stock = rule(implementation = _stock, doc = "Is what the table says for its label.", attrs = {"_macos": attr.label(default = "@platforms//os:macos")})

def stock_targets():
    """Declares the targets of the calling package."""
    entries = _PACKAGES[native.package_name().rpartition("/")[2]]
    for name in entries:
        _cc_stock(name = name, visibility = ["//visibility:public"])
    if "feature" not in entries:
        cc_feature_set(name = "feature", all_of = [name for name, entry in entries.items() if entry.name], visibility = ["//visibility:public"])
