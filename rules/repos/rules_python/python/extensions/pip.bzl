"""`pip.parse`, with rules_python's attributes."""

load("@pybuild//rules/packages:repositories.bzl", "pip_hub")

_SUPPORTED = {
    "hub_name": attr.string(mandatory = True),
    "python_version": attr.string(mandatory = True),
    "requirements_lock": attr.label(),
    "requirements_linux": attr.label(),
    "requirements_by_platform": attr.label_keyed_string_dict(),
    "extra_pip_args": attr.string_list(),
    "envsubst": attr.string_list(),
    "experimental_index_url": attr.string(),
    "experimental_extra_index_urls": attr.string_list(),
    "download_only": attr.bool(),
}

# For other systems, or for what pybuild does unasked.
_NEEDLESS = {
    "requirements_darwin": attr.label(),
    "requirements_windows": attr.label(),
    "target_platforms": attr.string_list(),
    "experimental_target_platforms": attr.string_list(),
    "experimental_requirement_cycles": attr.string_list_dict(),
    "enable_implicit_namespace_pkgs": attr.bool(),
    "parallel_download": attr.bool(),
    "quiet": attr.bool(),
    "timeout": attr.int(),
}

# Another module may set these, so they are an error only for the hub that has them.
_UNSUPPORTED = {
    "add_libdir_to_library_search_path": attr.bool(),
    "auth_patterns": attr.string_dict(),
    "environment": attr.string_dict(),
    "experimental_index_url_overrides": attr.string_dict(),
    "extra_hub_aliases": attr.string_list_dict(),
    "netrc": attr.string(),
    "pip_data_exclude": attr.string_list(),
    "python_interpreter": attr.string(),
    "python_interpreter_target": attr.label(),
    "whl_modifications": attr.label_keyed_string_dict(),
}

def _requirements_file(module_ctx, tag):
    ours = "linux_" + {"amd64": "x86_64", "arm64": "aarch64"}.get(module_ctx.os.arch, module_ctx.os.arch)
    for label, platforms in tag.requirements_by_platform.items():
        for platform in [each.strip() for each in platforms.split(",")]:
            if platform == ours or (platform.endswith("*") and ours.startswith(platform[:-1])):
                return label
    return tag.requirements_linux or tag.requirements_lock

def _substitute(module_ctx, text, variables):
    for name in variables:
        value = module_ctx.getenv(name) or ""
        before, found, rest = text.partition("${%s:-" % name)
        if found:
            fallback, _, after = rest.partition("}")
            text = before + (value or fallback) + after
        text = text.replace("${%s}" % name, value).replace("$" + name, value)
    return text

def _pip_arguments(module_ctx, tag):
    arguments = ["--index-url=" + tag.experimental_index_url] if tag.experimental_index_url else []
    arguments += ["--extra-index-url=" + url for url in tag.experimental_extra_index_urls] + tag.extra_pip_args
    return [_substitute(module_ctx, argument, tag.envsubst) for argument in arguments]

def _declare_hub(module_ctx, name, uses):
    requirements, arguments, download_only, problems = {}, {}, [], []
    for module, tag in uses:
        version, file = ".".join(tag.python_version.split(".")[:2]), _requirements_file(module_ctx, tag)
        if module.name != uses[0][0].name:
            problems.append("the modules '%s' and '%s' both have a hub of this name" % (uses[0][0].name, module.name))
        if version in requirements:
            problems.append("pip.parse is called twice for Python " + version)
        if not file:
            problems.append("pip.parse needs requirements_lock")
        problems += ["pip.parse does not support the attribute '%s'" % key for key in _UNSUPPORTED if getattr(tag, key)]
        problems += ["pip.override is not supported, and would patch " + each.file for each in module.tags.override]
        requirements[version], arguments[version] = str(file), _pip_arguments(module_ctx, tag)
        download_only += [version] if tag.download_only else []
    pip_hub(
        name = name,
        requirements = requirements,
        pip_arguments = arguments,
        download_only = download_only,
        problem = "; ".join(problems),
    )

def _pip(module_ctx):
    hubs = {}
    for module in module_ctx.modules:
        for tag in module.tags.parse:
            hubs.setdefault(tag.hub_name, []).append((module, tag))
    for name, uses in hubs.items():
        _declare_hub(module_ctx, name, uses)

pip = module_extension(
    implementation = _pip,
    tag_classes = {
        "parse": tag_class(attrs = _SUPPORTED | _NEEDLESS | _UNSUPPORTED),
        "override": tag_class(attrs = {"file": attr.string(), "patches": attr.label_list(), "patch_strip": attr.int()}),
    },
)
