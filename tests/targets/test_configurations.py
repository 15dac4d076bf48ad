"""A typed target as a configuration: sharing, select, compatibility and fan-out."""

import json
import shutil

import pytest
from harness import CHECKOUT

SHARED = 'genrule(name = "shared", outs = ["shared.txt"], cmd = "echo > $@")'
CHIPS = ["fiji", "gfx900", "gfx90a"]


def test_every_spelling_is_one_configuration(targets):
    targets.declare('describe(name = "d")', 'alias(name = "mine", actual = "//targets:gfx90a")')
    spellings = [
        "//targets:gfx90a",
        ":mine",
        "amd/gfx90a",
        "rocm -mcpu=gfx90a",
        "rocm -thread_warp_size 64 -keys=rocm -mcpu gfx90a -tag=other",
        '{"mcpu": "gfx90a", "kind": "rocm"}',
        json.dumps(targets.show("amd/gfx90a")),
    ]
    assert targets.workspace.build("//:d", *(f"--target={spec}" for spec in spellings)).ran == ["//:d"]
    both = ["--target=cuda -arch=sm_80", "--target=cuda -mcpu=sm_80"]
    assert targets.workspace.build("//:d", *both).ran == ["//:d"]


def test_changing_the_target_and_back_reruns_nothing(targets):
    workspace = targets.declare(SHARED, 'describe(name = "d", deps = [":shared"])')

    def build(chip):
        return workspace.build("//:d", f"--target=amd/{chip}", "--disk_cache=").ran

    assert build("fiji") == ["//:d", "//:shared"]
    assert build("gfx900") == ["//:d"]
    assert build("fiji") == []
    workspace.restart()
    assert build("gfx900") == []


def test_a_repeated_flag_builds_side_by_side_and_shares_the_rest(targets):
    workspace = targets.declare(SHARED, 'describe(name = "d", deps = [":shared"])')
    result = workspace.build("//:d", *(f"--target=amd/{chip}" for chip in CHIPS))
    assert result.ran == ["//:d"] * 3 + ["//:shared"]
    for chip in CHIPS:
        (output,) = workspace.output("").glob(f"target-rocm-{chip}-*/d")
        assert json.loads(output.read_text())["target"]["cpu"] == chip


def test_a_rule_fans_out_over_labels_tags_and_strings(targets):
    specs = ["//targets:fiji", "amd/gfx900", "rocm -mcpu=gfx900", ":mine"]
    workspace = targets.declare(
        SHARED,
        'target(name = "mine", spec = "rocm -mcpu=gfx90a")',
        'describe(name = "d", deps = [":shared"])',
        f'each(name = "e", deps = [":d"], targets = {specs})',
        package="pkg",
    )
    assert workspace.build("//pkg:e").ran == ["//pkg:d"] * 3 + ["//pkg:e"] * 3 + ["//pkg:shared"]
    assert [workspace.read(f"pkg/e.{chip}").strip() for chip in CHIPS] == CHIPS
    assert workspace.build("//pkg:e", "--target=nvidia/sm_80", "--disk_cache=").ran == []


def test_targets_with_one_chip_get_different_names(targets):
    workspace = targets.declare(
        'each(name = "e", targets = ["amd/fiji", "rocm -mcpu=fiji -fast-math", "llvm"])'
    )
    made = workspace.build("//:e").made
    assert [name.partition("-")[0] for name in made] == ["e.fiji", "e.fiji", "e.llvm"]


def test_without_targets_a_rule_follows_the_flag(targets):
    workspace = targets.declare('each(name = "e")')
    (made,) = workspace.build("//:e", "--target=amd/fiji").made
    assert workspace.read(made) == "fiji\n"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("amd/gfx90", "there is no target kind or tag 'amd/gfx90'"),
        ("amd/fiji -fast-math", "cannot be followed by options"),
        ("//targets:gfx90", "gfx90"),
        ("//:e", "//:e is not a typed target"),
        ("", "cannot be empty"),
    ],
)
def test_a_wrong_entry_is_reported_at_the_rule(targets, spec, message):
    error = targets.declare(f'each(name = "e", targets = ["{spec}"])').fails("//:e")
    assert "BUILD:3:" in error
    assert message in error


def test_host_work_is_shared_between_devices(targets):
    workspace = targets.declare('on_host(name = "h")', 'describe(name = "d", deps = [":h"])')
    assert workspace.build("//:d", "--target=amd/fiji", "--target=cuda").ran == ["//:d", "//:d", "//:h"]
    for spec in ("cuda -host=arm/neoverse-n1", "arm/neoverse-n1"):
        assert targets.seen(f"--target={spec}", name="h")["cpu"] == "neoverse-n1"


@pytest.mark.parametrize(
    ("name", "value", "matching", "other"),
    [
        ("kind", "rocm", "amd/fiji", "cuda"),
        ("keys", "gpu", "cuda", "llvm"),
        ("mcpu", "gfx90a", "amd/gfx90a", "amd/fiji"),
        ("thread_warp_size", "32", "amd/gfx1100", "amd/gfx900"),
        ("fast-math", "true", "llvm -fast-math", "llvm"),
        ("host.kind", "llvm", "cuda -host=host", "cuda"),
        ("her_maps.a", "1", '{"kind": "TestTargetKind", "her_maps": {"a": 1}}', "TestTargetKind"),
    ],
)
def test_select_branches_on_the_target(targets, name, value, matching, other):
    targets.declare(
        f'config_setting(name = "c", values = {{"target.{name}": "{value}"}})',
        'describe(name = "d", note = select({":c": "yes", "//conditions:default": "no"}))',
    )
    notes = [targets.seen(*flags)["note"] for flags in ([f"--target={matching}"], [f"--target={other}"], [])]
    assert notes == ["yes", "no", "no"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("mcup", "fiji", "did you mean 'mcpu'?"),
        ("host.knid", "llvm", "did you mean 'kind'?"),
        ("kind", "rocn", "did you mean 'rocm'?"),
        ("fast-math", "ture", "target.fast-math: want bool"),
        ("mcpu.x", "1", "has no part 'x'"),
        ("host", "llvm", "cannot be compared as a whole"),
        ("tag", "amd/fiji", "a tag is only a name"),
    ],
)
def test_a_condition_that_could_never_match_is_an_error(targets, name, value, message):
    workspace = targets.declare(f'config_setting(name = "c", values = {{"target.{name}": "{value}"}})')
    error = workspace.fails("//:c")
    assert "BUILD:3:" in error
    assert message in error


def test_what_does_not_apply_is_skipped_by_wildcards_and_refused_by_name(targets):
    workspace = targets.declare(
        'config_setting(name = "amd", values = {"target.kind": "rocm"})',
        'describe(name = "d", target_compatible_with = [":amd"])',
    )
    assert workspace.build("//:all", "--target=cuda").ran == []
    assert "//:d needs //:amd" in workspace.fails("//:d", "--target=cuda")
    assert workspace.build("//:all", "--target=cuda", "--target=rocm").ran == ["//:d"]


def test_the_example(workspace):
    shutil.copytree(CHECKOUT / "examples/own_target_kind", workspace.root, dirs_exist_ok=True, symlinks=True)
    workspace.build("//...")
    headers = [path.read_text() for path in workspace.output("").glob("target-npu-*/device.h")]
    assert sorted(int(header.split()[2]) for header in headers) == [8, 32, 128]
    (server,) = [header for header in headers if "SKIP_ZEROS" in header]
    assert "NPU_ROW_BYTES 512" in server
    assert "did you mean 'lanes'?" in workspace.build("//:device", "--target=npu -lane=4", code=None).err
