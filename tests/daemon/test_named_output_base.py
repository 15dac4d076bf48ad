"""--output_base and --output_user_root."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest

from pybuild.workspace import usual_output_base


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
        ("workspace", "/usr", "it is that of /usr"),
        ("DO_NOT_BUILD_HERE", "", "it is Bazel's"),
    ],
)
def test_a_folder_that_is_not_ours_is_refused(workspace, tmp_path, name, content, reason):
    (folder := tmp_path / "folder").mkdir()
    (folder / name).write_text(content)
    before = files_in(folder)
    assert reason in workspace.process(f"--output_base={folder}", "clean", "--expunge", code=2).err
    assert files_in(folder) == before


def test_a_workspace_is_never_its_own_output_base(make_workspace, tmp_path):
    make_workspace("first").process(f"--output_base={tmp_path}/later", "info", "workspace")
    shutil.rmtree(tmp_path / "later")
    later = make_workspace("later").write({"analysis/mine": ""})
    before = files_in(later.root)
    later.process("clean", "--expunge")
    assert "the workspace is in it" in later.process("--output_base=.", "clean", code=2).err
    with later.surroundings():
        usual = Path(usual_output_base(str(later.root)))
    shutil.rmtree(usual)
    usual.symlink_to(later.root)
    assert "leads to the workspace itself" in later.process("clean", "--expunge", code=2).err
    assert files_in(later.root) == before


def test_what_is_put_there_later_stays(workspace, tmp_path):
    base = tmp_path / "base"
    workspace.process(f"--output_base={base}", "clean")
    (base / "notes").write_text("mine")
    assert "not pybuild's: notes" in workspace.process(f"--output_base={base}", "clean", "--expunge").err
    assert "inside the output base" in workspace.process(f"--output_base={base}/run/x", "clean", code=2).err
    assert sorted(os.listdir(base)) == ["lock", "notes", "workspace"]


def test_a_moved_workspace_starts_its_output_base_anew(make_workspace, tmp_path):
    old = make_workspace("old").write({
        ".pybuildrc": "startup --output_base=out",
        "MODULE.bazel": "use_repo_rule('//:r.bzl', 'r')(name = 'r')",
        "r.bzl": """
            def _link(ctx):
                ctx.file("BUILD", "exports_files(['in'])")
                ctx.symlink(ctx.workspace_root.get_child("in"), "in")

            r = repository_rule(_link)
        """,
        "BUILD": "genrule(name = 'a', srcs = ['@r//:in'], outs = ['a.txt'], cmd = 'cp $< $@')",
        "in": "old",
    })  # fmt: skip
    old.process("build", "//:a")
    old.root.rename(tmp_path / "new")
    new = make_workspace("new").write({"in": "new", "out/notes": ""})
    assert f".pybuildrc:1: {new.root}/out cannot be the output base" in new.process("info", code=2).err
    (new.root / "out/notes").unlink()
    with (new.root / "out/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "is using it" in new.process("info", code=2).err
    new.process("build", "//:a")
    assert new.read("a.txt") == "new"


def test_a_standalone_command_claims_none(workspace, tmp_path):
    (workspace.home / ".bazelrc").write_text(f"startup --output_user_root={workspace.root}/MODULE.bazel")
    workspace.process("--version")
    workspace.process(f"--output_base={tmp_path}/base", "version")
    assert not (tmp_path / "base").exists()
    (workspace.home / ".bazelrc").write_text("startup --output_base=a\0b")
    assert ".bazelrc:1: this line has a NUL byte" in workspace.process("info", code=2).err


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
