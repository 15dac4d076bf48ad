"""What holds for every fetched folder: it is read-only, mended, looked at again, and kept while in use."""

import contextlib
import fcntl
import shutil
import signal
import subprocess

import pytest
from harness import rewrite_in_disguise, wait_until

from pybuild.store.removal import remove

ARCHIVE = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")'
GIT = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")'
FILES = {"BUILD": 'filegroup(name = "all", srcs = glob(["data/*"]), visibility = ["//visibility:public"])'}
FILES |= {"data/a": "a", "data/b": "b"}
BUILD = 'genrule(name = "g", srcs = ["@dep//:all"], outs = ["o"], cmd = "cat $(SRCS) >$@")\n'
RULE = f"""
def _dep(ctx):
    for path, text in {FILES}.items():
        ctx.file(path, text, executable = False)
    ctx.file("random", ctx.execute(["mktemp", "-u"]).stdout)
dep = repository_rule(_dep)
"""


def commit(site, files):
    for path, text in files.items():
        site.write(f"origin/{path}", text)
    git = ["git", "-C", site.root / "origin", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in ["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "m"]:
        subprocess.run([*git, *arguments], check=True, capture_output=True)


def declare(workspace, site, kind):
    if kind == "branch":
        commit(site, FILES)
        module = f'{GIT}(name = "dep", remote = "{site.root}/origin", branch = "main")'
    elif kind == "archive":
        module = f'{ARCHIVE}(name = "dep", {site.archive("dep.tgz", FILES)})'
    else:
        module = 'use_repo_rule("//:dep.bzl", "dep")(name = "dep")'
    return workspace.write({"MODULE.bazel": module, "BUILD": BUILD, "dep.bzl": RULE})


def folder_of(workspace):
    (seal,) = (workspace.home / ".cache/pybuild").rglob("*.seal1")
    return seal.with_suffix("")


def unlocked(path):
    path.chmod(path.stat().st_mode | 0o200)
    return path


def edit_unseen(folder):
    rewrite_in_disguise(unlocked(folder / "data/a"), b"x")


DAMAGES = [
    edit_unseen,
    lambda folder: (unlocked(folder / "data") / "c").write_text("c"),
    lambda folder: (unlocked(folder / "data") / "a").unlink(),
    lambda folder: unlocked(folder / "BUILD").write_text("not Starlark"),
    lambda folder: (remove(str(unlocked(folder) / "data")), (folder / "data").write_text("")),
]


@pytest.mark.parametrize("kind", ["archive", "branch", "rule"])
@pytest.mark.parametrize("new_process", [False, True])
def test_a_change_is_mended_before_it_is_used(workspace, site, kind, new_process):
    declare(workspace, site, kind).build()
    for damage in DAMAGES:
        folder = folder_of(workspace)
        assert not any(path.stat().st_mode & 0o222 for path in (folder, *folder.rglob("*")))
        damage(folder)
        if new_process:
            workspace.restart()
        result = workspace.build()
        assert "@dep was changed after it was fetched" in result.err and "ERROR" not in result.err
        assert result.ran == [] and workspace.read("o") == "ab"
    assert "WARNING" not in workspace.build().err
    assert len(site.requests) == (kind == "archive")


def test_bytecode_goes_without_a_word_and_a_moved_stamp_is_no_change(workspace, site):
    declare(workspace, site, "archive").build()
    folder = folder_of(workspace)
    (unlocked(folder) / "__pycache__").mkdir()
    (folder / "__pycache__/x.pyc").touch()
    (folder / "data/a").touch()
    assert "WARNING" not in workspace.build().err and not (folder / "__pycache__").exists()


@pytest.mark.parametrize("kind", ["archive", "branch", "rule"])
@pytest.mark.parametrize("work", [{}, {"notes": "mine"}, {"data/a": "mine"}])
def test_nothing_is_changed_behind_a_link_in_a_folders_place(workspace, site, tmp_path, kind, work):
    def state():
        return {path: (path.stat().st_mode, path.stat().st_ctime_ns) for path in tmp_path.glob("own/**/*")}

    declare(workspace, site, kind).build()
    folder, copy = folder_of(workspace), tmp_path / "own/copy"
    shutil.copytree(folder, copy)
    for path in copy, *copy.rglob("*"):
        unlocked(path)
    for path, text in work.items():
        (copy / path).write_text(text)
    remove(str(folder))
    folder.symlink_to(copy)
    before = state()
    workspace.build()
    assert state() == before and workspace.read("o") == "ab"


def test_a_changed_file_of_a_registry_is_asked_for_again(site):
    site.publish("dep", "1.0")
    module = 'bazel_dep(name = "dep", version = "1.0")'
    folder = site.folder(site.graph(module), "dep")
    for path in site.cache.glob("registries/*"):
        path.write_bytes(path.read_bytes().replace(b'"top"', b'""'))
    assert site.folder(site.graph(module), "dep") == folder


def test_mending_without_the_download_says_what_to_do(workspace, site):
    declare(workspace, site, "archive").build()
    edit_unseen(folder_of(workspace))
    remove(str(workspace.home / ".cache/pybuild/downloads"))
    assert "build once with the network" in workspace.fails("//:g", "--repository_disable_download")
    assert workspace.build().ran == []


def test_a_new_url_with_the_old_checksum(workspace, site):
    declare(workspace, site, "archive").build()
    site.archive("dep-2.tgz", FILES | {"data/a": "2"})
    module = (workspace.root / "MODULE.bazel").read_text().replace("dep.tgz", "dep-2.tgz")
    assert "dep-2.tgz: the checksum is" in workspace.write({"MODULE.bazel": module}).fails()
    workspace.build("//:g", "--repo_env=BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID=0")
    assert "the checksum is" in workspace.fails()


def test_a_download_is_kept_under_its_canonical_id(workspace, site):
    rule = """
        def _get(ctx):
            ctx.download(ctx.attr.urls, "f", integrity = ctx.attr.integrity, canonical_id = ctx.attr.id)
        names = {"integrity": attr.string(), "id": attr.string()}
        get = repository_rule(_get, attrs = names | {"urls": attr.string_list()})
    """
    source = site.serve("f", b"text")
    for given, requests in ("one", 1), ("", 1), ("two", 2), ("one", 2):
        module = f'use_repo_rule("//:get.bzl", "get")(name = "f", {source}, id = "{given}")'
        workspace.write({"MODULE.bazel": module, "get.bzl": rule, "BUILD": ""}).pybuild("fetch")
        assert len(site.requests) == requests


def test_a_branch_is_fetched_again_when_bazel_would(workspace, site):
    declare(workspace, site, "branch").build()
    for text, command in ("1", ["clean", "--expunge"]), ("2", ["fetch", "--force"]):
        commit(site, {"data/a": text})
        assert workspace.build().ran == []
        workspace.pybuild(*command)
        workspace.build()
        assert workspace.read("o") == f"{text}b"


def test_a_module_and_an_archive_of_one_name_keep_their_own_folders(workspace, site):
    site.archive("dep.tgz", FILES)
    site.archive("module.tgz", FILES | {"data/a": "A", "MODULE.bazel": 'module(name = "dep")'})
    module = f"""
        {ARCHIVE}(name = "dep", url = "{site.url}/dep.tgz")
        bazel_dep(name = "dep", repo_name = "other")
        archive_override(module_name = "dep", urls = ["{site.url}/module.tgz"])
    """
    build = BUILD.replace('"@dep//:all"', '"@dep//:all", "@other//:all"')
    workspace.write({"MODULE.bazel": module, "BUILD": build}).build()
    workspace.restart()
    assert workspace.build().ran == [] and workspace.read("o") == "abAb" and len(site.requests) == 2


def test_a_local_archive_without_a_checksum_is_read_again(workspace, site):
    module = f'{ARCHIVE}(name = "dep", url = "{site.served.as_uri()}/dep.tgz")'
    for text in "121":
        site.archive("dep.tgz", FILES | {"data/a": text})
        workspace.write({"MODULE.bazel": module, "BUILD": BUILD}).build()
        assert workspace.read("o") == f"{text}b"


@pytest.mark.parametrize("kind", ["archive", "branch", "rule"])
def test_a_running_program_keeps_its_files(workspace, site, tmp_path, kind):
    script = f'#!/bin/sh\ncd "$(dirname "$(readlink -f "$2")")"; touch {tmp_path}/started; read go; cat b'
    program = (
        'sh_binary(name = "p", srcs = ["p.sh"], data = ["@dep//:all"], args = ["$(rootpaths @dep//:all)"])'
    )
    declare(workspace, site, kind).write({"BUILD": BUILD + program, "p.sh": script})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        workspace.command("run", "//:p"), cwd=workspace.root, env=workspace.env, **pipes
    ) as run:
        wait_until((tmp_path / "started").exists)
        edit_unseen(folder := folder_of(workspace))
        workspace.build()
        workspace.pybuild("fetch", "--force")
        workspace.pybuild("clean", "--expunge")
        workspace.pybuild("cache", "gc", "--max_age=0")
        assert run.communicate(b"\n")[0] == b"b"
    workspace.pybuild("clean", "--expunge")
    workspace.pybuild("cache", "gc", "--max_age=0")
    assert not folder.exists()


@pytest.mark.parametrize("kind", ["archive", "rule"])
def test_a_wait_says_what_for_and_ctrl_c_ends_it(workspace, site, kind):
    declare(workspace, site, kind).build()
    edit_unseen(folder_of(workspace))
    with contextlib.ExitStack() as stack:
        for path in (workspace.home / ".cache/pybuild").rglob("dep*.lock"):
            fcntl.flock(stack.enter_context(open(path)), fcntl.LOCK_EX)
        options = {"cwd": workspace.root, "env": workspace.env, "stderr": subprocess.PIPE, "text": True}
        build = stack.enter_context(subprocess.Popen(workspace.command("build", "//:g"), **options))
        assert any("another pybuild command before fetching @dep" in line for line in build.stderr)
        build.send_signal(signal.SIGINT)
        assert build.wait() == 8
