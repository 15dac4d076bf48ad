"""--output_base and --output_user_root."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_each_has_its_own_outputs_and_resident_process(resident, tmp_path):
    base = tmp_path / "base"
    resident.write({".pybuildrc": "import %workspace%/user.rc", "user.rc": f"startup --output_base '{base}'"})
    resident.process("build", "//:a")
    assert resident.output("a.txt").resolve().is_relative_to(base)
    assert (base / "server.socket").exists()

    resident.write({"1.in": "two"})
    resident.process("--output_base=", "--nodaemon", "build", "//:a")
    assert not resident.output("a.txt").resolve().is_relative_to(base)
    resident.process("build", "//:a")
    assert resident.output("a.txt").resolve().is_relative_to(base) and resident.read("a.txt") == "two"

    resident.process("clean", "--expunge")
    assert sorted(os.listdir(base)) == ["lock", "workspace"]
    assert resident.process("info", "output_base").out == f"{base}\n"
    resident.process("shutdown")
    assert not (base / "server.socket").exists()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("notes.txt", "mine", "it has files that are not pybuild's"),
        ("workspace", "a note\n", "it has files that are not pybuild's"),
        ("workspace", "/another", "it is that of /another"),
        ("DO_NOT_BUILD_HERE", "", "it is Bazel's"),
    ],
)
def test_a_folder_that_is_not_ours_is_refused(workspace, tmp_path, name, content, reason):
    (folder := tmp_path / "folder").mkdir()
    (folder / name).write_text(content)
    before = files_in(folder)
    assert reason in workspace.process(f"--output_base={folder}", "clean", "--expunge", code=2).err
    assert files_in(folder) == before


def test_bazels_startup_line_gives_a_folder_inside_its_own(workspace, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "DO_NOT_BUILD_HERE").touch()
    (workspace.home / ".bazelrc").write_text(f"startup --output_base={theirs}")
    result = workspace.process("clean", "--expunge")
    assert result.err == ""
    assert sorted(name.partition("-")[0] for name in os.listdir(theirs)) == ["DO_NOT_BUILD_HERE", "pybuild"]
    base = workspace.process("--output_user_root=../root", "info", "output_base").out
    assert Path(base.strip()).parent == tmp_path / "root"


def test_the_collector_sees_its_commands_and_never_removes_it(make_workspace, tmp_path):
    user, other, base = make_workspace("user"), make_workspace("other"), tmp_path / "base"
    cache = user.home / ".cache/pybuild"
    (cache / "toolchains").unlink()
    user.process(f"--output_base={base}", "clean")
    (used := cache / "repositories" / ("a" * 64)).mkdir(parents=True)
    with (base / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        other.pybuild("cache", "gc", "--max_age=0")
    assert used.exists()
    shutil.rmtree(user.root)
    before = files_in(base)
    other.pybuild("cache", "gc", "--max_age=0")
    assert not used.exists() and not os.listdir(cache / "workspaces")
    assert files_in(base) == before
