"""Declaring kinds and targets, and listing them."""

import json
import re

import pytest

CONFIG = {
    "my_bool": True,
    "your_names": ["ada", "grace"],
    "kind": "TestTargetKind",
    "her_maps": {"a": 1, "b": 2},
}


def table(text):
    return {row[0]: row[1:] for row in (re.split(r"  +", line) for line in text.splitlines())}


def test_rules_read_the_attributes_of_a_kind(targets):
    assert targets.seen("--target=TestTargetKind")["kind_attrs"] == {"Attr1": "Value1"}
    workspace = targets.declare('show_kind(name = "k", kind = "//kinds:TestTargetKind")')
    assert json.loads(workspace.build("//:k").printed[0])["attrs"] == {"Attr1": "Value1"}


def test_nested_config(targets):
    targets.declare(f'target(name = "t", spec = {CONFIG})', 'describe(name = "d", of = ":t")')
    seen = targets.seen()
    assert (seen["kind"], seen["tag"], seen["keys"]) == ("TestTargetKind", "", [])
    assert seen["options"] == {name: value for name, value in CONFIG.items() if name != "kind"}


@pytest.mark.parametrize(
    ("spec", "message", "hint"),
    [
        (CONFIG | {"bad": None}, "the kind 'TestTargetKind' has no option 'bad'", "her_maps, host, keys"),
        (CONFIG | {"my_bol": True}, "has no option 'my_bol'", "did you mean 'my_bool'?"),
        (CONFIG | {"my_bool": "true"}, 'my_bool: want bool, but got the string "true"', ""),
        ({"my_bool": True}, "a target needs a 'kind'", "TestTargetKind, cuda, llvm"),
        ({"kind": "rocn"}, "kind: there is no target kind 'rocn'", "did you mean 'rocm'?"),
        (
            {"kind": "cuda", "host": CONFIG | {"her_maps": {"a": True}}},
            'host.her_maps["a"]: want int, but got true',
            "",
        ),
        ("cuda -host='llvm -mcup=x'", "host: the kind 'llvm' has no option 'mcup'", "did you mean 'mcpu'?"),
        ("rocm -mcpu=gfx90aa", "mcpu: the toolchain knows no processor 'gfx90aa'", "did you mean 'gfx90a'?"),
        ("llvm -tag=x", "write the tag 'x' as the attribute 'tag'", ""),
        (":t", "defined by each other: //:t -> //:t", ""),
    ],
)
def test_a_mistake_is_reported_at_its_line(targets, spec, message, hint):
    workspace = targets.declare("", f'target(name = "t", spec = {spec!r})')
    error = workspace.fails("//:t")
    assert "BUILD:4:" in error
    assert message in error
    assert hint in error


def test_keys_are_deduplicated(targets):
    spec = {"kind": "llvm", "keys": ["cpu", "arm_cpu"], "device": "arm_cpu"}
    seen = targets.seen(f"--target={json.dumps(spec)}")
    assert (seen["kind"], seen["tag"], seen["keys"]) == ("llvm", "", ["cpu", "arm_cpu"])
    assert seen["options"] == {"device": "arm_cpu", "link-params": False}
    assert targets.show("rocm -keys=a,gpu,a -device=b")["keys"] == ["a", "gpu", "b", "rocm"]


def test_kinds_are_listed(targets):
    listed = table(targets.workspace.pybuild("target", "kinds").out)
    assert list(listed) == ["TestTargetKind", "cuda", "llvm", "nvptx", "opencl", "rocm"]


def test_options_are_listed_with_their_types(targets):
    listed = table(targets.workspace.pybuild("target", "options", "llvm").out)
    assert [listed[name][0] for name in ("mattr", "mcpu", "system-lib")] == [
        "array<string>",
        "string",
        "bool",
    ]
    assert listed["link-params"][1].endswith("Default: false.")
    assert "did you mean 'llvm'?" in targets.workspace.pybuild("target", "options", "lvm", code=1).err


def test_the_declared_targets_are_valid_and_tagged(targets):
    targets.workspace.build("//targets:all", "@pybuild//rules/target:all")
    listed = table(targets.workspace.pybuild("target", "tags").out)
    names = {label.removeprefix("//targets:") for (label,) in listed.values()}
    assert names == {"host", "aarch64", "fiji", "gfx900", "gfx90a", "gfx1100", "sm_80"}


def test_show_prints_flat_json_with_tag_and_host(targets):
    targets.declare(
        'target(name = "cpu", spec = "llvm -model=m")',
        'target(name = "gpu", spec = "amd/gfx1100", host = ":cpu", tag = "mine")',
        package="pkg",
    )
    assert targets.show(":gpu", cwd="pkg") == {
        "kind": "rocm",
        "tag": "mine",
        "keys": ["rocm", "gpu"],
        "host": {"kind": "llvm", "tag": "", "keys": ["cpu"], "link-params": False, "model": "m"},
        "max_num_threads": 256,
        "mcpu": "gfx1100",
        "mtriple": "amdgcn-amd-amdhsa",
        "thread_warp_size": 32,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('options = {"n": "itn"}', "options[\"n\"]: there is no type 'itn'"),
        ('options = {"n": 3}', 'options["n"]: want a type'),
        ('options = {"n": target_option("int", "3")}', 'options["n"]: want int, but got the string "3"'),
        ('options = {"n": target_option("int", 3, values = [1])}', "want one of 1, but got 3"),
        ('options = {"keys": "int"}', "every kind has this option already"),
        ('options = {"mcpu": "int"}', "so it must be string"),
        ('options = {"a.b": "int"}', "invalid name 'a.b'"),
        ('attrs = {"llvm_triple": 1}', "must be a string"),
    ],
)
def test_a_wrong_kind_is_refused(targets, arguments, message):
    error = targets.declare(f'target_kind(name = "k", {arguments})').fails("//:k")
    assert "BUILD:3:" in error
    assert message in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('target_kind(name = "llvm")', "@pybuild//rules/target:llvm are both called 'llvm'"),
        ('target(name = "t", spec = "llvm", tag = "amd/fiji")', "//targets:fiji are both called 'amd/fiji'"),
        ('target(name = "t", spec = "llvm", tag = "a b")', "must be one word"),
    ],
)
def test_a_name_means_one_thing(targets, line, message):
    targets.declare(line, package="kinds")
    assert message in targets.refusal("rocm")


def test_a_kind_must_be_registered(targets):
    workspace = targets.declare('target_kind(name = "dsp")', 'target(name = "t", spec = "dsp")')
    assert "register_targets" in workspace.fails("//:t")
    workspace.write({"MODULE.bazel": 'register_targets("//:dsp")'}).build("//:t")
    workspace.write({"MODULE.bazel": 'register_targets("//nowhere:all")'})
    assert "MODULE.bazel: in register_targets" in workspace.fails("//:t")


def test_editing_a_kind_reaches_the_rules(targets):
    for value in (1, 2):
        options = f'{{"n": target_option("int", {value})}}'
        line = f'target_kind(name = "k", attrs = {{"a": {value}}}, options = {options})'
        targets.declare(line, package="kinds")
        seen = targets.seen("--target=k")
        assert (seen["kind_attrs"], seen["options"]) == ({"a": value}, {"n": value})
