"""Gives cc_library and cc_binary the attribute `targets`.

The whole rule is configured once for each typed target, so its `select`s and generated sources follow.
"""

load("//rules/general:checked_outputs.bzl", "with_dependencies")
load("//rules/target:fan_out.bzl", "FAN_OUT_ATTRS", "fan_out", "per_target")
load(":binary.bzl", _cc_binary = "cc_binary")
load(":info.bzl", "CcInfo")
load(":library.bzl", _cc_library = "cc_library")

visibility("//rules/...")

def _cc_library_fan_out(ctx):
    actual = ctx.attr.actual[DefaultInfo]
    return [
        DefaultInfo(files = depset(ctx.files.srcs), default_runfiles = actual.default_runfiles, data_runfiles = actual.data_runfiles),
        ctx.attr.actual[CcInfo],
        OutputGroupInfo(**with_dependencies(ctx.attr.srcs)),
    ]

cc_library_fan_out = rule(
    implementation = _cc_library_fan_out,
    doc = "Has an archive for each of `targets`. A dependent gets the library for its own typed target.",
    attrs = FAN_OUT_ATTRS | {
        "srcs": attr.label_list(cfg = per_target, doc = "The library, for each of `targets`."),
        "actual": attr.label(providers = [CcInfo], doc = "The library, for dependents."),
    },
)

def _declare_variant(rule, name, attributes):
    """Declares the rule that is fanned out. Returns its label, and the attributes for the fan-out."""
    common = {key: attributes[key] for key in ("tags", "testonly", "visibility", "deprecation") if key in attributes}
    hidden = {"tags": list(attributes.get("tags") or []) + ["manual"], "visibility": ["//visibility:private"]}
    rule(name = "per_target/" + name, **(attributes | hidden))
    return ":per_target/" + name, common

def cc_library(*, name, targets = [], **attributes):
    """A C or C++ library. Its output is the archive `lib<name>.a`.

    Args:
      name: the name in its label.
      targets: the typed targets to build an archive for. By default, that of `--target`.
      **attributes: those of Bazel's `cc_library`.
    """
    if not targets:
        _cc_library(name = name, **attributes)
        return
    variant, common = _declare_variant(_cc_library, name, attributes)
    cc_library_fan_out(name = name, targets = targets, srcs = [variant], actual = variant, **common)

def cc_binary(*, name, targets = [], **attributes):
    """A C or C++ program, or a shared library.

    Args:
      name: the name in its label.
      targets: the typed targets to build a program for. By default, that of `--target`.
      **attributes: those of Bazel's `cc_binary`.
    """
    if not targets:
        _cc_binary(name = name, **attributes)
        return
    variant, common = _declare_variant(_cc_binary, name, attributes)
    fan_out(name = name, targets = targets, srcs = [variant], **common)
