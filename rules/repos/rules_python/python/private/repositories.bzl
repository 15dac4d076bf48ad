"""The repositories that `python.toolchain` makes, for those who name a version in a label."""

load("@pybuild//rules/packages:repositories.bzl", "python_repository")

_MORE_TARGETS = """
load("%s", "interpreter_targets")

interpreter_targets()
""" % Label(":interpreter_targets.bzl")

_VERSIONED_RULE = """
load("{file}", _{rule} = "{rule}")

def {rule}(**attributes):
    _{rule}(**(attributes | dict(python_version = "{version}")))
"""

_RULES = {
    "compile_pip_requirements": Label("//python:pip.bzl"),
    "py_binary": Label("//python:py_binary.bzl"),
    "py_console_script_binary": Label("//python/entry_points:py_console_script_binary.bzl"),
    "py_test": Label("//python:py_test.bzl"),
}

def _rules_for(version):
    return "".join([_VERSIONED_RULE.format(file = file, rule = rule, version = version) for rule, file in _RULES.items()])

def _python_versions_impl(ctx):
    ctx.file("BUILD", "")
    for version in ctx.attr.versions:
        ctx.file(version + "/BUILD", "")
        ctx.file(version + "/defs.bzl", _rules_for(version))

_python_versions = repository_rule(implementation = _python_versions_impl, attrs = {"versions": attr.string_list()})

def _host_python_impl(ctx):
    # A repository rule takes the label for a file, and a build needs the whole installation behind it.
    ctx.symlink(ctx.attr.program, "python")
    ctx.file("BUILD", 'alias(name = "python", actual = "%s", visibility = ["//visibility:public"])\n' % ctx.attr.program)

_host_python = repository_rule(implementation = _host_python_impl, attrs = {"program": attr.label()})

def declare_repositories(versions):
    """Declares `python_3_11` and `python_3_11_host` for each of `versions`, `python_versions` and `pythons_hub`."""
    hosts = []
    for version in versions:
        name = "python_" + version.replace(".", "_")
        python_repository(
            name = name,
            what = "python_" + "_".join(version.split(".")[:2]),
            more_text = {"BUILD": _MORE_TARGETS, "defs.bzl": _rules_for(version)},
        )
        _host_python(name = name + "_host", program = "@%s//:bin/python3" % name)
        hosts.append(name + "_host")
    _python_versions(name = "python_versions", versions = versions)

    # It has no toolchain to register, since the built-in ones follow the flag `python_version`.
    labels = ", ".join(['"%s": Label("@%s//:python")' % (host, host) for host in hosts])
    python_repository(name = "pythons_hub", what = "versions", more_text = {"interpreters.bzl": "INTERPRETER_LABELS = {%s}\n" % labels})
