"""The meaning of `features` and `--features`."""

def _both(flag):
    return struct(compile = [flag], link = [flag])

_FEATURES = {
    "asan": _both("-fsanitize=address"),
    "tsan": _both("-fsanitize=thread"),
    "ubsan": _both("-fsanitize=undefined"),
    "thin_lto": _both("-flto=thin"),
    "fully_static_link": struct(compile = [], link = ["-static"]),
    "treat_warnings_as_errors": struct(compile = ["-Werror"], link = ["-Wl,--fatal-warnings"]),
}

# As in Bazel, a feature that the toolchain does not know has no effect. These would have one there.
_UNSUPPORTED = [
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

def feature_flags(ctx):
    """Returns the flags that the target's features ask for, as `.compile` and `.link`."""
    for name in ctx.disabled_features:
        if name in _ALWAYS_ON:
            fail("the feature '%s' cannot be turned off" % name)
    compile, link = [], []
    for name in ctx.features:
        if name in _UNSUPPORTED:
            fail("the feature '%s' is not supported" % name)
        if name in _FEATURES:
            compile += _FEATURES[name].compile
            link += _FEATURES[name].link
    return struct(compile = compile, link = link)
