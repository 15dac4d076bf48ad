"""The attributes `cuda` and `archspec`, against an index that uses them as conda-forge does."""

import hashlib
import json

import pytest
from packages.test_lock import ask

from pybuild.errors import UserError
from pybuild.network.options import HelperOptions
from pybuild.repositories.conda.hardware import Hardware, checked_hardware
from pybuild.repositories.conda.lock import Request, Runtime, read_lock
from pybuild.repositories.conda.locking import relock

LEVEL = "_x86_64-microarch-level"
# The name, version, build, build number, dependencies and constraints of each.
BUILDS = [
    ("cuda-version", "12.9", "0", 0, [], ["__cuda >=12"]),
    (LEVEL, "1", "x86_64", 0, ["__archspec 1.* x86_64"], []),
    (LEVEL, "3", "x86_64_v3", 0, ["__archspec 1.* x86_64_v3"], []),
    (LEVEL, "4", "x86_64_v4", 0, ["__archspec 1.* x86_64_v4"], []),
    ("app", "1.0", "0", 0, ["torch"], []),
    ("other", "1.0", "0", 0, [], []),
    ("torch", "1.0", "cpu", 0, [], []),
    ("torch", "1.0", "cuda129", 200, ["__cuda", "cuda-version >=12.9,<13"], []),
    ("fast", "1.0", "plain", 0, [], []),
    ("fast", "2.0", "v1", 100, [f"{LEVEL} >=1"], []),
    ("fast", "2.0", "v3", 300, [f"{LEVEL} >=3"], []),
]
NEWER = [
    ("other", "2.0", "0", 0, [], []),
    ("torch", "2.0", "cpu", 0, [], []),
]


def publish(channels, builds):
    """Only the index, since locking downloads nothing."""
    records = {}
    for build in builds:
        file = "-".join(build[:3]) + ".tar.bz2"
        fields = ("name", "version", "build", "build_number", "depends", "constrains")
        checks = {"sha256": hashlib.sha256(file.encode()).hexdigest(), "size": 1, "subdir": "noarch"}
        records[file] = dict(zip(fields, build, strict=True)) | checks
    for platform in "noarch", "linux-64", "linux-aarch64":
        (folder := channels.folder / "conda-forge" / platform).mkdir(parents=True, exist_ok=True)
        (folder / "repodata.json").write_text(
            json.dumps({"packages": records if platform == "noarch" else {}})
        )


def builds(user):
    locked = read_lock(str(user.root / "pybuild-lock.json"))["linux-64"]["deps"]
    return {each.name: f"{each.version} {each.build}" for each in locked.packages}


def stored(user):
    return json.loads((user.root / "pybuild-lock.json").read_text())


def test_cuda_moves_a_package_to_its_gpu_build_and_back_and_nothing_else_moves(user, channels):
    publish(channels, BUILDS)
    said = ask(user, "app", "other").pybuild("lock", env={"CONDA_OVERRIDE_CUDA": "12.8"}).err
    assert "CONDA_OVERRIDE_CUDA is ignored" in said and "for GPUs: for that, set `cuda`" in said
    without = stored(user)
    assert builds(user)["torch"] == "1.0 cpu" and without["format"] == 1

    publish(channels, BUILDS + NEWER)
    ask(user, "app", "other", more='cuda = "12.8"')
    assert 'it was locked with no cuda, and now has cuda = "12.8"' in user.fails()
    said = user.pybuild("lock").err
    assert "torch 1.0, cpu -> cuda129" in said and "WARNING" not in said
    assert builds(user) == {
        "app": "1.0 0",
        "other": "1.0 0",
        "torch": "1.0 cuda129",
        "cuda-version": "12.9 0",
    }
    assert stored(user)["format"] == 2 and stored(user)["platforms"]["linux-64"]["deps"]["cuda"] == "12.8"
    assert "up to date" in user.pybuild("lock").err

    ask(user, "app", "other").pybuild("lock")
    assert stored(user) == without


def test_a_gpu_build_that_is_passed_over_or_cannot_be_had_is_explained(user, channels):
    publish(channels, BUILDS + NEWER)
    assert "such as 'torch * cuda*'" in ask(user, "torch", more='cuda = "12.8"').pybuild("lock").err
    said = ask(user, "torch * cuda*", more='cuda = "11.8"').pybuild("lock", code=1).err
    assert '__cuda is stated by cuda = "11.8"' in said
    assert "hint: set `cuda`" in ask(user, "torch * cuda*").pybuild("lock", code=1).err


def test_archspec_chooses_the_level(user, channels):
    publish(channels, BUILDS)
    ask(user, "fast").pybuild("lock")
    assert builds(user)["fast"] == "2.0 v1"
    ask(user, "fast", more='archspec = "x86_64_v3"').pybuild("lock")
    assert builds(user) == {"fast": "2.0 v3", LEVEL: "3 x86_64_v3"}
    assert 'write archspec = "x86_64_v3"' in ask(user, "fast", more='archspec = "zen3"').pybuild("lock").err
    said = ask(user, "fast 2.*", more='archspec = "zen5"').pybuild("lock", code=1).err
    assert "cannot be had" in said and 'write archspec = "x86_64_v4"' in said


def test_a_processor_of_another_family_leaves_a_platform_at_its_baseline(user, channels, tmp_path):
    publish(channels, [("app", "1.0", "0", 0, ["__archspec 1.* aarch64"], [])])
    runtime, hardware = Runtime("2.28", "15", "3.12"), Hardware("12.8", "x86_64_v3")
    request, said = Request("deps", "@deps", ("app",), ("conda-forge",), runtime, hardware=hardware), []
    with user.surroundings():
        locked = relock(request, None, "linux-aarch64", str(tmp_path), (), HelperOptions(), said.append)
    assert locked.hardware == Hardware("12.8") and "is for another platform" in said[0]
    assert not locked.mismatch(request._replace(hardware=Hardware("12.8", "zen4")), "linux-aarch64")
    assert "no archspec" in locked.mismatch(request, "linux-64")


@pytest.mark.parametrize(
    ("cuda", "archspec", "hint"),
    [
        ("cu128", "", "did you mean '12.8'"),
        (">=12", "", "did you mean '12.0'"),
        ("570.86", "", "nvidia-smi"),
        ("", "x86-64-v3", "did you mean 'x86_64_v3'"),
        ("", "native", "write a level"),
    ],
)
def test_a_bad_value_gets_a_suggestion(cuda, archspec, hint):
    with pytest.raises(UserError, match=hint):
        checked_hardware(cuda, archspec)
