"""Which of the workspace's Pythons a target uses."""

_FLAG = "@@pybuild+pythons//:python_version"

def _fixed_flag_impl(ctx):
    if ctx.build_setting_value != ctx.attr.only:
        fail("%s is %r, and must be %r: %s" % (ctx.label.name, ctx.build_setting_value, ctx.attr.only, ctx.attr.reason))
    return []

_fixed_flag = rule(
    implementation = _fixed_flag_impl,
    doc = "A setting of rules_python for which pybuild has only the default.",
    attrs = {"only": attr.string(doc = "The default."), "reason": attr.string(doc = "Why no other value will do.")},
    build_setting = config.string(flag = True),
)

def _python_version_flag(ctx):
    if ctx.build_setting_value not in ctx.attr.versions:
        fail("Python %s is asked for, and the workspace has %s: add python.toolchain(python_version = \"%s\") to the root's MODULE.bazel" % (
            ctx.build_setting_value,
            " and ".join(ctx.attr.versions),
            ctx.build_setting_value,
        ))
    return []

_python_version = rule(
    implementation = _python_version_flag,
    doc = "The setting that holds the version of Python, such as `3.12`.",
    attrs = {
        "versions": attr.string_list(doc = "Those that the root module has."),
        "checked": attr.label_list(doc = "Settings that must suit wherever Python is used."),
    },
    build_setting = config.string(flag = True),
)

def python_version_settings(default, versions):
    """Declares the flags that choose a Python, and conditions such as `is_python_3.12`.

    Args:
      default: The version of the workspace's default Python.
      versions: Those of all its Pythons.
    """
    for name, only, reason in [
        ("py_freethreaded", "no", "pybuild has no free-threaded Python"),
        ("py_linux_libc", "glibc", "pybuild has no Python for another C library"),
    ]:
        _fixed_flag(name = name, build_setting_default = only, only = only, reason = reason)
    native.config_setting(name = "is_py_freethreaded", flag_values = {":py_freethreaded": "yes"})
    native.config_setting(name = "is_py_non_freethreaded", flag_values = {":py_freethreaded": "no"})

    _python_version(name = "python_version", build_setting_default = default, versions = versions, checked = [":py_freethreaded", ":py_linux_libc"])
    for version in {version: None for version in versions + ["3.%d" % minor for minor in range(8, 20)]}:
        native.config_setting(name = "is_python_" + version, flag_values = {":python_version": version})

def asked_version(attributes):
    """Returns the `python_version` of a rule, or None if it leaves the choice to others."""
    return None if attributes.python_version in ("", "PY3") else attributes.python_version

def _to_python_version_impl(settings, attr):
    asked = asked_version(attr)
    return {_FLAG: ".".join(asked.split(".")[:2]) if asked else settings[_FLAG]}

to_python_version = transition(implementation = _to_python_version_impl, inputs = [_FLAG], outputs = [_FLAG])
