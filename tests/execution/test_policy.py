"""All that a tag or a flag lets a command see is in every one of its keys."""

import dataclasses
import os
import subprocess
from unittest import mock

import pytest

from pybuild.execution import machine
from pybuild.execution.policy import Policy

COUNTED = 'genrule(name = "a", outs = ["a.txt"], cmd = "echo %s > $@", tags = %s)'
GPU_TEST = """#!/bin/sh
[ ! -e /dev/dri ] || { echo "the GPU's path is broken"; exit 1; }
"""


def test_every_field_says_whether_it_is_keyed():
    for field in dataclasses.fields(Policy):
        assert isinstance(field.metadata.get("keyed"), bool), field.name
        changed = Policy(**{field.name: "something else"})
        assert (field.name in changed.keyed) == field.metadata["keyed"]


@pytest.mark.parametrize(
    ("tags", "flags"),
    [
        (["requires-network"], []),
        (["no-sandbox"], []),
        (["resources:gpu:1"], []),
        (["device:/dev/null"], []),
        ([], ["--spawn_strategy=local"]),
        ([], ["--remote_default_exec_properties=image=other"]),
    ],
)
@pytest.mark.parametrize("state", ["memory", "journal", "disk cache"])
def test_what_a_command_sees_is_keyed(workspace, tags, flags, state):
    workspace.write({"BUILD": COUNTED % ("", [])}).build()
    if state == "disk cache":
        workspace.pybuild("clean")
    if state != "memory":
        workspace.restart()
    assert workspace.write({"BUILD": COUNTED % ("", tags)}).build("//...", *flags).ran == ["//:a"]


@pytest.mark.parametrize("tags", [["cpu:2"], ["exclusive-if-local"], ["no-remote"], ["block-network"]])
def test_where_and_when_it_runs_is_not_keyed(workspace, tags):
    workspace.write({"BUILD": COUNTED % ("", [])}).build()
    assert workspace.write({"BUILD": COUNTED % ("", tags)}).build().ran == []


@pytest.mark.parametrize("restart", [False, True])
def test_another_device_behind_the_same_name_is_seen(workspace, restart):
    workspace.write({"BUILD": COUNTED % ("", ["device:/dev/null"])}).build()
    if restart:
        workspace.restart()
    with mock.patch.object(machine, "_model", lambda device: [device, "another model"]):
        assert workspace.build().ran == ["//:a"]
        assert "the model or driver of its devices changed" in workspace.pybuild("explain").out


@pytest.mark.parametrize("flag", ["-march=native", "-Xclang -target-cpu -Xclang native", "$$CFLAGS"])
@pytest.mark.parametrize("restart", [False, True])
def test_another_processor_is_seen(workspace, tmp_path, flag, restart):
    def build_on(processor):
        (tmp_path / "cpuinfo").write_text(f"flags : {processor}\n")
        flags = ["--action_env=CFLAGS=-mtune=native"] if flag == "$$CFLAGS" else []
        return workspace.build("//...", *flags, env={"PYBUILD_CPUINFO": str(tmp_path / "cpuinfo")}).ran

    workspace.write({"BUILD": COUNTED % (flag, [])})
    assert build_on("avx512f") == ["//:a"]
    if restart:
        workspace.restart()
    assert build_on("sse2") == ["//:a"]
    assert build_on("avx512f") == []


def test_a_test_that_gains_a_gpu_does_not_keep_its_pass(workspace):
    workspace.write(
        {"t.sh": GPU_TEST, "BUILD": 'sh_test(name = "t", srcs = ["t.sh"], tags = ["resources:gpu:1"])'}
    )
    workspace.process("test", "//:t")
    # A private /dev, in which a folder stands for the GPU.
    dev = workspace.home / "dev"
    for folder in ("dri", "pts", "shm"):
        (dev / folder).mkdir(parents=True)
    script = """
        for each in null zero full urandom; do touch "$0/$each"; mount --bind /dev/$each "$0/$each"; done
        mount --rbind "$0" /dev && exec "$@"
    """
    private = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*private, "sh", "-ec", script, dev, *workspace.command("test", "//:t", "--test_output=errors")]
    ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
    assert ran.returncode == 3, ran.stderr
    assert "the GPU's path is broken" in ran.stderr


@pytest.mark.parametrize(
    ("tags", "script", "reruns"),
    [
        ([], "true", [False, False]),
        ([], "true -march=native", [True, True]),
        (["depends-on-processor"], "true", [True, True]),
        (["depends-on-processor:avx2"], "true", [False, True]),
    ],
)
@pytest.mark.parametrize("clean", [False, True])
def test_a_tag_or_a_script_keys_a_test_by_the_processor(workspace, tmp_path, tags, script, reruns, clean):
    def runs_on(features):
        (tmp_path / "cpuinfo").write_text(f"flags : {features}\n")
        if clean:
            workspace.pybuild("clean")
        return bool(workspace.test(env={"PYBUILD_CPUINFO": str(tmp_path / "cpuinfo")}).ran)

    build = f'sh_test(name = "t", srcs = ["t.sh"], tags = {tags})'
    workspace.write({"t.sh": f"#!/bin/sh\n{script}\n", "BUILD": build})
    assert runs_on("avx2")
    assert [runs_on("avx2 amx"), runs_on("sse2")] == reruns
    assert not runs_on("avx2")
