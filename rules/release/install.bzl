"""The aspect by which `pybuild install` learns what any target installs."""

load("//rules/cc:sources.bzl", "is_shared_library")
load("//rules/cmake:install.bzl", "install_archive")
load("//rules/cmake:members.bzl", "MemberInfo")
load(":defs.bzl", "ReleaseInfo")
load(":origins.bzl", "describe_origins", "origins_aspect")
load(":parts.bzl", "PartInfo", "describe_headers", "describe_program", "loadable", "parts_aspect", "paths")
load(":tool.bzl", "PATCHELF_ATTRS", "write_description")

_WITH_HEADERS = ("cc_library", "cc_library_fan_out", "cc_shared_library")

def _groups(description, inputs):
    return [OutputGroupInfo(_install_description_INTERNAL_ = depset([description]), _install_inputs_INTERNAL_ = inputs)]

def _install_project(info, ctx):
    """CMake installs a project as a whole."""
    if not info.is_whole:
        return _groups(write_description(ctx, "install", {"instead": str(ctx.label.same_package_label("default")).lstrip("@")}), depset())
    archive = install_archive(ctx, info.project, ctx.attr.install_prefix)
    prefixes = [ctx.attr.install_prefix, info.project.graph["prefix"]]
    return _groups(write_description(ctx, "install", {"archive": archive.path, "prefixes": prefixes}), depset([archive]))

def _install(target, ctx):
    if MemberInfo in target:
        return [] if ctx.rule.attr.testonly else _install_project(target[MemberInfo], ctx)
    if ReleaseInfo in target:
        return _groups(target[ReleaseInfo].description, target[ReleaseInfo].inputs)
    if ctx.rule.attr.testonly:
        return []
    files = target[DefaultInfo].files.to_list()
    libraries = [file for file in files if file.extension in ("a", "bc", "lo") or is_shared_library(file.basename)]
    program, program_files = describe_program(ctx, target, "bin") if target[PartInfo].is_program else (None, [])
    headers, header_files = describe_headers(target) if ctx.rule.kind in _WITH_HEADERS else (None, [])
    headers = headers if headers and headers["public"] else None
    if not (libraries or program or headers):
        return []
    loaded = loadable(target)
    shipped = libraries + program_files + header_files + loaded
    origins = describe_origins(ctx, [target], shipped)
    description = write_description(ctx, "install", origins.fields | {
        "programs": [program] if program else [],
        "loose_libraries": paths(libraries),
        "loose_headers": [headers] if headers else [],
        "loadable": paths(loaded),
    })
    return _groups(description, depset([ctx.file._patchelf] + shipped, transitive = [origins.inputs]))

install = aspect(
    implementation = _install,
    attrs = PATCHELF_ATTRS | {"install_prefix": attr.string(doc = "The folder that it is all for.")},
    requires = [origins_aspect, parts_aspect],
    apply_to_generating_rules = True,
)
