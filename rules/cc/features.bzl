"""The meaning of `features` and `--features`."""

load(":sanitizers.bzl", "SANITIZERS", "UNSUPPORTED_SANITIZERS")

visibility("//rules/...")

# Each value of `-c` is a feature too.
MODE_FLAGS = {
    "fastbuild": [],
    "dbg": ["-g"],
    "opt": ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
}

def _sanitizer(name):
    flag = "-fsanitize=" + name

    # Left to itself, UBSan reports an error and goes on.
    return struct(compile = [flag, "-fno-sanitize-recover=all"], link = [flag], suits_bitcode = True)

_FEATURES = {feature: _sanitizer(name) for feature, name in SANITIZERS.items()} | {
    "thin_lto": struct(compile = ["-flto=thin"], link = ["-flto=thin"], suits_bitcode = False),
    "llvm_assertions": struct(compile = ["-UNDEBUG"], link = [], suits_bitcode = True),
    "fully_static_link": struct(compile = [], link = ["-static"], suits_bitcode = True),
    "treat_warnings_as_errors": struct(compile = ["-Werror"], link = ["-Wl,--fatal-warnings"], suits_bitcode = True),
}

# Without one of these the outputs would not be what was asked for, so a warning is not enough.
_UNSUPPORTED = UNSUPPORTED_SANITIZERS + [
    "autofdo",
    "coverage",
    "cpp_modules",
    "fdo_instrument",
    "fdo_optimize",
    "generate_linkmap",
    "no_legacy_features",
    "per_object_debug_info",
    "static_link_cpp_runtimes",
]
_ALWAYS_ON = ["default_compile_flags", "default_link_flags", "default_link_libs", "pic", "supports_pic"]

# What these ask for is done anyway or by the rules themselves, or concerns only Windows.
_SATISFIED = _ALWAYS_ON + [
    "archive_param_file",
    "compiler_param_file",
    "copy_dynamic_libraries_to_binary",
    "dependency_file",
    "dynamic_link_msvcrt",
    "external_include_paths",
    "generate_pdb_file",
    "linker_param_file",
    "no_copts_tokenization",
    "no_stripping",
    "no_windows_export_all_symbols",
    "prefer_pic_for_opt_binaries",
    "static_link_msvcrt",
    "supports_dynamic_linker",
    "system_include_paths",
    "windows_export_all_symbols",
]

def is_known_feature(name):
    """Whether asking for the feature `name` has the effect that it has in Bazel."""
    return name in _FEATURES or name in MODE_FLAGS or name in _SATISFIED or name == "layering_check"

def is_satisfied_anyway(name):
    """Whether nothing is lost if a toolchain lacks the feature `name`."""
    return name in _SATISFIED

def feature_flags(ctx, toolchain, bitcode = False):
    """Returns what the mode and the target's features ask for.

    Args:
      ctx: The rule's context.
      toolchain: A `CcToolchainInfo`.
      bitcode: Whether the compile gives a module of LLVM IR, which the rule links by itself.

    Returns:
      A struct: the `modes` that hold and their flags `mode`, and the other flags for `compile` and `link`.
    """
    disabled = ctx.disabled_features
    for name in disabled:
        if name in _ALWAYS_ON:
            fail("the feature '%s' cannot be turned off" % name)
    modes = [] if toolchain.mode in disabled else [toolchain.mode]
    compile, link = [], []
    for name in ctx.features:
        if name in _UNSUPPORTED:
            fail("the feature '%s' is not supported" % name)
        if not is_known_feature(name):
            ctx.warn("the feature '%s' has no effect: the C++ rules do not have it" % name)
        elif name in MODE_FLAGS and name not in modes:
            modes.append(name)
        elif name in _FEATURES and bitcode and not _FEATURES[name].suits_bitcode:
            ctx.warn("the feature '%s' has no effect on sources that are compiled to LLVM IR" % name)
        elif name in _FEATURES:
            compile += _FEATURES[name].compile
            link += _FEATURES[name].link
    if "dbg" not in modes and any([name in SANITIZERS for name in ctx.features]):
        # For the stack of a report.
        compile.append("-gline-tables-only")
    return struct(modes = modes, mode = [flag for mode in modes for flag in MODE_FLAGS[mode]], compile = compile, link = link)
