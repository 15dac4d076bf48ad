"""Learns, from all that a target depends on, how the files that it ships came about."""

load("//rules/cc:flags.bzl", "CcToolchainInfo")
load("//rules/cc:sources.bzl", "is_shared_library")
load("//rules/python:info.bzl", "ScriptsInfo")

visibility("//rules/...")

OriginsInfo = provider(
    doc = "Each field covers the target and its dependencies.",
    fields = {
        "toolchain": "The `CcToolchainInfo` of one that has code, or None. So only such a target fetches a compiler.",
        "unstripped": "A depset of the labels of those that have the feature `no_stripping`.",
        "uses_python": "Whether its code may have been compiled with Python's headers.",
        "python_libraries": "A depset of the shared libraries that were made of such code.",
        "plain_libraries": "A depset of the other shared libraries that the C++ rules made.",
        "linked": "A depset of the installed packages in C++ `deps`, each as its anchor and its name.",
        "imported": "A depset of the anchors of those in other `deps`.",
        "in_data": "A depset of the anchors of those in `data`.",
    },
)

_CODE_ATTRS = ["actual", "deps", "dynamic_deps", "extensions", "implementation_deps", "module", "src", "srcs"]
_NO_STRIPPING = "no_stripping"

def is_anchor(file):
    """Whether the file only stands for the installed package that it is in."""
    return file.is_source and file.owner.repo_name != "" and file.basename.startswith("pybuild-")

def _targets(attrs, names):
    values = [getattr(attrs, name, None) for name in names]
    listed = [each for value in values for each in (value if type(value) in ("list", "dict") else [value])]
    return [each for each in listed if type(each) == "Target"]

def _is_package(target):
    return ScriptsInfo in target

def _anchors(target):
    """A wheel comes with those that it needs."""
    info = target[DefaultInfo]
    return [file for file in (info.default_runfiles.files if _is_package(target) else info.files).to_list() if is_anchor(file)]

def origins_of(targets):
    """Returns the `OriginsInfo` of each of these that is no source file."""
    return [target[OriginsInfo] for target in targets if OriginsInfo in target]

def _toolchain_among(infos):
    found = [info.toolchain for info in infos if info.toolchain]
    return found[0] if found else None

def _origins(target, ctx):
    attrs = ctx.rule.attr
    code, data = _targets(attrs, _CODE_ATTRS), _targets(attrs, ["data"])
    below = origins_of(code + data)
    toolchains = [each[CcToolchainInfo] for each in _targets(attrs, ["_cc_toolchain", "toolchains"]) if CcToolchainInfo in each]
    uses_python = ctx.rule.kind == "python_headers" or any([info.uses_python for info in origins_of(code)])
    made = [file for file in target[DefaultInfo].files.to_list() if file.owner == target.label and is_shared_library(file.basename)]
    packages = [each for each in _targets(attrs, ["deps", "implementation_deps"]) if _is_package(each)]
    linked, imported = (packages, []) if toolchains else ([], packages)
    own = {
        "unstripped": [target.label] if _NO_STRIPPING in attrs.features else [],
        "python_libraries": made if uses_python else [],
        "plain_libraries": made if toolchains and not uses_python else [],
        "linked": [(file, each.label.package) for each in linked for file in each[DefaultInfo].files.to_list()],
        "imported": [file for each in imported for file in _anchors(each)],
        "in_data": [file for each in data for file in _anchors(each)],
    }
    return [OriginsInfo(
        toolchain = toolchains[0] if toolchains else _toolchain_among(below),
        uses_python = uses_python,
        **{name: depset(direct, transitive = [getattr(info, name) for info in below]) for name, direct in own.items()}
    )]

origins_aspect = aspect(
    implementation = _origins,
    attr_aspects = _CODE_ATTRS + ["data"],
    apply_to_generating_rules = True,
    provides = [OriginsInfo],
)

def gathered(targets, field):
    """Returns the list of what `targets` have in a depset of `OriginsInfo`."""
    return depset(transitive = [getattr(info, field) for info in origins_of(targets)]).to_list()

def describe_origins(ctx, targets, files):
    """Says what it takes to strip `files`, which are those of `targets`, and to gather their licences.

    Returns:
      A struct: the `fields` for a description, the depset of `inputs` that they name, whether it `can_strip`, and
      whether those tools are pybuild's own and so `are_pinned`.
    """
    strips = ctx.var["COMPILATION_MODE"] == "opt" and ctx.fragments.cpp.strip != "never" and _NO_STRIPPING not in ctx.features
    toolchain = _toolchain_among(origins_of(targets)) if strips else None
    objcopy = toolchain.objcopy_executable if toolchain else ""
    unstripped, linked = {label: None for label in gathered(targets, "unstripped")}, gathered(targets, "linked")
    return struct(
        fields = {
            "strips": strips,
            "objcopy": objcopy,
            "unstripped": [file.path for file in files if not file.is_source and (file.owner in unstripped or file.in_installation)],
            "linked_packages": [[anchor.owner.repo_name, name] for anchor, name in linked],
        },
        inputs = depset([anchor for anchor, _ in linked], transitive = [toolchain.all_files] if objcopy else []),
        can_strip = bool(objcopy),
        are_pinned = not (objcopy and toolchain.registered),
    )
