"""The toolchain's own word on triples, processors and features."""

import platform
from unittest import mock

import pytest

ARM = "llvm -mtriple=aarch64-unknown-linux-gnu"


def test_the_provider_has_what_a_compiler_needs(targets):
    seen = targets.seen(f"--target={ARM} -mcpu=neoverse-n1 -mattr=+sve,-crc -fast-math")
    assert [seen[name] for name in ("triple", "cpu", "features", "fast_math", "host")] == [
        "aarch64-unknown-linux-gnu",
        "neoverse-n1",
        ["+sve", "-crc"],
        True,
        None,
    ]
    seen = targets.seen("--target=cuda -arch=sm_80 -host=arm/neoverse-n1")
    assert (seen["triple"], seen["cpu"], seen["host"]["cpu"]) == (
        "nvptx64-nvidia-cuda",
        "sm_80",
        "neoverse-n1",
    )
    assert targets.seen("--target=rocm -mcpu=gfx90a:xnack+")["cpu"] == "gfx90a:xnack+"
    seen = targets.seen()
    assert (seen["kind"], seen["triple"], seen["keys"]) == (None, "", [])


def test_what_llvm_does_not_know_is_refused(targets):
    for spec, message in {
        "rocm -mcpu=sm_80": "mcpu: the toolchain knows no processor 'sm_80' for amdgcn-amd-amdhsa",
        "rocm -mcpu=gfx90a:xnak+": "did you mean 'xnack'?",
        "rocm -mcpu=gfx90a:xnack": "must end with '+' or '-'",
        "rocm -mcpu=''": "no processor ''",
        "rocm -mcpu=help": "no processor 'help'",
        "cuda -arch=sm_8": "arch: the toolchain knows no processor 'sm_8'",
        "cuda -arch=sm_80 -mcpu=sm_70": "name different processors",
        f"cuda -host='{ARM} -mcpu=neoverse-m1'": "host.mcpu: the toolchain knows no processor",
        f"{ARM} -mattr=+crc,+avx2": "mattr[1]: the toolchain knows no feature 'avx2'",
        f"{ARM} -mattr=sve": "must start with '+' or '-'",
        "llvm -mcpu=native": "'native' differs from machine to machine",
        "llvm -mtriple=arch64-linux": "mtriple: the toolchain cannot compile for 'arch64-linux'",
    }.items():
        assert message in targets.refusal(spec)


def test_without_a_triple_the_processors_are_the_hosts(targets):
    own, foreign = ("haswell", "neoverse-n1")[:: 1 if platform.machine() == "x86_64" else -1]
    assert targets.show(f"llvm -mcpu={own}")["mcpu"] == own
    assert f"no processor '{foreign}' for the host" in targets.refusal(f"llvm -mcpu={foreign}")


def test_llvm_is_asked_once(targets):
    targets.show("amd/gfx900")
    targets.workspace.restart()
    with mock.patch("subprocess.run", side_effect=AssertionError("llc ran again")):
        assert targets.show("amd/gfx90a")["mcpu"] == "gfx90a"


@pytest.mark.parametrize("damage", [b"", b"[1]"])
def test_a_damaged_answer_is_replaced(targets, damage):
    targets.show("amd/gfx900")
    (kept,) = (targets.workspace.home / ".cache/pybuild/processors").iterdir()
    kept.write_bytes(damage)
    targets.workspace.restart()
    targets.show("amd/gfx900")
    assert b"gfx900" in kept.read_bytes()


def test_a_kind_that_llvm_does_not_compile_for_has_its_own_processors(targets):
    targets.declare('target_kind(name = "dsp", options = {"mcpu": "string"})', package="kinds")
    assert targets.seen("--target=dsp -mcpu=mine")["cpu"] == "mine"
    assert not (targets.workspace.home / ".cache/pybuild/processors").exists()
