"""A workspace with the seven targets of targets/, a kind of its own, and rules that show what they see."""

import json

import pytest

LOADS = """\
load("@pybuild//rules/target:defs.bzl", "fan_out", "target", "target_kind", "target_option")
load("//:rules.bzl", "describe", "each", "on_host", "show_kind")
"""
RULES = """
load("@pybuild//rules/target:defs.bzl", "FAN_OUT_ATTRS", "TargetInfo", "TargetKindInfo")
load("@pybuild//rules/target:defs.bzl", "on_cpu", "per_target", "target_variants")

def _write(ctx, name, text, inputs = []):
    out = ctx.actions.declare_file(name)
    command = 'printf "%s\\\\n" "$1" > "$2"'
    ctx.actions.run_shell(command = command, arguments = [text, out.path], inputs = inputs, outputs = [out])
    return out

def _describe(ctx):
    seen = json.encode({"target": ctx.attr.of[TargetInfo], "note": ctx.attr.note})
    return [DefaultInfo(files = depset([_write(ctx, ctx.label.name, seen, ctx.files.deps)]))]

_ATTRS = {
    "deps": attr.label_list(),
    "note": attr.string(),
    "of": attr.label(default = "@pybuild//rules/target:current"),
}
describe = rule(implementation = _describe, attrs = _ATTRS)
on_host = rule(implementation = _describe, attrs = _ATTRS, cfg = on_cpu)

def _each(ctx):
    return [DefaultInfo(files = depset([
        _write(ctx, "e." + v.name, v.target.cpu, depset(transitive = [d.files for d in v.attr.deps]))
        for v in target_variants(ctx, ["deps"])
    ]))]

each = rule(implementation = _each, attrs = FAN_OUT_ATTRS | {"deps": attr.label_list(cfg = per_target)})

def _show_kind(ctx):
    print(json.encode(ctx.attr.kind[TargetKindInfo]))

show_kind = rule(implementation = _show_kind, attrs = {"kind": attr.label()})
"""
KINDS = """
target_kind(
    name = "TestTargetKind",
    attrs = {"Attr1": "Value1"},
    options = {"my_bool": "bool", "your_names": "array<string>", "her_maps": "map<string, int>"},
    visibility = ["//visibility:public"],
)
"""


class Targets:
    def __init__(self, workspace):
        self.workspace = workspace.copy("targets")
        workspace.write(
            {
                "MODULE.bazel": 'register_targets("//targets:all", "//kinds:all")',
                "rules.bzl": RULES,
                "kinds/BUILD": LOADS + KINDS,
            }
        )
        self.declare('describe(name = "d")')

    def declare(self, *lines, package="."):
        """Writes a BUILD file. The first of `lines` is its line 3."""
        self.workspace.write({f"{package}/BUILD": LOADS + "\n".join(lines)})
        return self.workspace

    def show(self, spec, **options):
        return json.loads(self.workspace.pybuild("target", "show", spec, **options).out)

    def refusal(self, spec):
        return self.workspace.pybuild("target", "show", spec, code=1).err

    def seen(self, *flags, name="d"):
        """Builds a `describe` rule, and gives what it saw: the TargetInfo's fields, and its `note`."""
        result = self.workspace.build(f"//:{name}", *flags)
        (path,) = [word for word in result.err.split() if word.startswith("pybuild-")]
        written = json.loads((self.workspace.root / path).read_text())
        return {**written["target"], "note": written["note"]}


@pytest.fixture
def targets(workspace):
    return Targets(workspace)
