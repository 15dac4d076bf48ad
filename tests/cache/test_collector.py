"""`pybuild cache gc` on toolchains, packages, repositories and output bases."""

import fcntl
import hashlib
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from harness import wait_until
from packages.indexes import Channels

MODULE = """
    conda_repository = use_repo_rule("@pybuild//rules:packages.bzl", "conda_repository")
    conda_repository(name = "deps", packages = ["base", "{name}"])
    http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
    http_archive(name = "{name}", urls = ["{url}"], sha256 = "{sha256}", build_file_content = "{build}")
"""
# It waits for as long as the file `hold` exists, and only then reads what was fetched.
WAITING = "touch {folder}/started; while [ -e {folder}/hold ]; do sleep 0.05; done; "


@pytest.fixture
def project(make_workspace, tmp_path):
    """Makes workspaces with a conda package and an archive of their own, and a package in common."""
    channels = Channels(tmp_path / "channels")
    channels.add("base")

    # Before any is used, since each new workspace wants the link to the real toolchains.
    workspaces = {name: make_workspace(name) for name in ("old", "new")}
    cache = workspaces["old"].home / ".cache/pybuild"
    (cache / "toolchains").unlink()

    def make(name, before=""):
        workspace = workspaces[name]
        workspace.cache = cache
        workspace.env["CONDA_CHANNEL_ALIAS"] = channels.folder.as_uri()
        channels.add(name, files={"share/word": name})
        (tmp_path / "word").write_text(name.upper())
        with tarfile.open(archive := tmp_path / f"{name}.tar", "w") as tar:
            tar.add(tmp_path / "word", "word")
        sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
        module = MODULE.format(
            name=name, url=archive.as_uri(), sha256=sha256, build="exports_files(['word'])"
        )
        sources, tags = [f"@deps//{name}:data", f"@{name}//:word"], ["no-sandbox"] if before else []
        command = f"{before}cat $(SRCS) >$@"
        build = f'genrule(name = "g", srcs = {sources}, outs = ["o"], cmd = "{command}", tags = {tags})'
        workspace.write({"MODULE.bazel": module, "BUILD": build}).pybuild("lock")
        return workspace

    return make


def counts(workspace, *command):
    lines = (line.split(": ") for line in workspace.pybuild("cache", *command).out.splitlines())
    # How many notes there are depends on the host, and on the rules' files.
    counted = ((name, text) for name, text in lines if name != "downloads" and not name.startswith("notes"))
    return {name: int(text.split()[0]) for name, text in counted if "(" in text}


def start(workspace, *args):
    return subprocess.Popen(workspace.command(*args), cwd=workspace.root, env=workspace.env)


def test_what_has_not_been_used_goes_and_is_fetched_again(project):
    old, new = project("old"), project("new")
    old.build(), new.build()
    assert counts(new, "gc") == {}
    held = {"toolchains": 2, "packages": 3, "repositories": 2, "output bases": 2}
    assert held.items() <= counts(new, "stats").items()

    # A build with nothing to do is a use too.
    moment = time.time()
    time.sleep(1)
    assert new.build().ran == []
    removed = counts(new, "gc", f"--max_age={time.time() - moment}")
    assert {
        "toolchains removed": 1,
        "packages removed": 1,
        "repositories removed": 1,
    }.items() <= removed.items()
    assert not list(new.cache.rglob(".removed-*")) and not list(new.cache.glob("repositories/old*"))
    new.restart()
    assert new.build("//:g", "--repository_disable_download").ran == []

    # Its session, and its sandboxes, still know the folders that have gone.
    old.write({"BUILD": (old.root / "BUILD").read_text().replace("cat", "cat --")})
    assert old.build().ran == ["//:g"] and old.read("o") == "oldOLD"


def test_a_running_build_keeps_what_it_uses(project, tmp_path):
    idle, busy = project("old"), project("new", WAITING.format(folder=tmp_path))
    idle.build()
    (tmp_path / "hold").touch()
    with start(busy, "build", "//:g") as build:
        try:
            wait_until((tmp_path / "started").exists)
            removed = counts(idle, "gc", "--max_age=0", "--max_size=0")
        finally:
            (tmp_path / "hold").unlink()
    assert (removed["toolchains removed"], removed["repositories removed"]) == (1, 1)
    assert build.returncode == 0 and busy.read("o") == "newNEW"
    counts(idle, "gc", "--max_age=0")
    assert {kind for kind, count in counts(idle, "stats").items() if count} == {"output bases"}


def test_it_waits_for_a_command_that_is_still_fetching(workspace, tmp_path):
    rule = f"""
        def _slow(ctx):
            ctx.execute(["sh", "-c", "{WAITING.format(folder=tmp_path)}"])
            ctx.file("BUILD", "filegroup(name = 'f')")
        slow = repository_rule(_slow)
    """
    workspace.write(
        {"BUILD": "", "r.bzl": rule, "MODULE.bazel": 'use_repo_rule("//:r.bzl", "slow")(name = "r")'}
    )
    (tmp_path / "hold").touch()
    with start(workspace, "build", "@r//:f") as build:
        try:
            wait_until((tmp_path / "started").exists)
            gc = subprocess.Popen(workspace.command("cache", "gc"), env=workspace.env, stderr=subprocess.PIPE)
            assert b"waiting for a command that is loading or fetching" in gc.stderr.readline()
        finally:
            (tmp_path / "hold").unlink()
    gc.communicate()
    assert (build.returncode, gc.returncode) == (0, 0)


def test_the_output_base_of_a_deleted_workspace_goes_once_its_program_has_ended(make_workspace, tmp_path):
    kept, deleted = make_workspace("kept"), make_workspace("deleted")
    (kept.home / ".cache/pybuild/toolchains").unlink()
    script = "#!/bin/sh\n" + WAITING.format(folder=tmp_path)
    deleted.write({"BUILD": 'sh_binary(name = "p", srcs = ["p.sh"])', "p.sh": script})
    bases = [Path(each.pybuild("info", "output_base").out.strip()) for each in (kept, deleted)]
    (tmp_path / "hold").touch()
    with start(deleted, "run", "//:p"):
        try:
            wait_until((tmp_path / "started").exists)
            shutil.rmtree(deleted.root)
            assert counts(kept, "gc") == {}
        finally:
            (tmp_path / "hold").unlink()
    assert counts(kept, "gc") == {"output bases removed": 1}
    assert [base.exists() for base in bases] == [True, False]

    # The first release did not record the workspace.
    (bases[0] / "workspace").unlink()
    assert counts(kept, "gc") == {}
    assert counts(kept, "gc", "--max_age=0") == {"output bases removed": 1}


def test_old_markers_of_failed_tests_go_and_nothing_behind_a_link_does(workspace, tmp_path):
    toolchains = workspace.home / ".cache/pybuild/toolchains"
    toolchains.unlink()
    toolchains.symlink_to(tmp_path / "elsewhere")
    for folder in "a" * 64, "packages/zlib":
        (tmp_path / "elsewhere" / folder).mkdir(parents=True)
    workspace.write({"BUILD": 'sh_test(name = "t", srcs = ["t.sh"])', "t.sh": "#!/bin/sh\nexit 1"}).test(
        code=3
    )
    assert counts(workspace, "gc") == {}
    notes = workspace.home / ".cache/pybuild/host"
    assert any(notes.iterdir())
    assert counts(workspace, "gc", "--max_age=0") == {"failed tests removed": 1}
    assert not any(notes.iterdir())
    assert "toolchains is a link, so it is left as it is" in workspace.pybuild("cache", "gc").err
    assert {"toolchains": 1, "packages": 1, "failed tests": 0}.items() <= counts(workspace, "stats").items()


def test_what_the_user_keeps_in_a_folder_that_serves_as_the_cache_stays(workspace, tmp_path):
    (workspace.home / ".cache/pybuild").rename(disk := tmp_path / "disk")
    (workspace.home / ".cache/pybuild").symlink_to(disk)
    (disk / "toolchains").unlink()
    folders = ("downloads/papers", "repositories/thesis", "toolchains/gcc-14", "workspaces/robot-2024")
    for folder in (*folders, "downloads/tmpk3_x9a0b"):
        (disk / folder).mkdir(parents=True)
    workspace.pybuild("cache", "gc", "--max_age=0")
    assert sorted(disk.glob("[drtw]*/*")) == [disk / folder for folder in folders]


def test_a_command_says_that_it_waits_for_the_collector(workspace):
    workspace.write({"BUILD": ""}).pybuild("query", "//...", code=None)
    with open(workspace.home / ".cache/pybuild/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = workspace.command("fetch")
        fetch = subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE)
        assert b"waiting for 'pybuild cache gc'" in fetch.stderr.readline()
    fetch.communicate()
    assert fetch.returncode == 0
