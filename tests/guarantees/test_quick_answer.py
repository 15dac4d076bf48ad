"""A new process that has nothing to do answers from a record, and only if a full build would say the same."""

import contextlib
import fcntl
import hashlib
import mmap
import os
import pty
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import CHECKOUT, rewrite_in_disguise
from quick_answers import OneCommand, end_with_a_record, has_true_answer, quick_answer, timeless
from remote.servers import Casd, Nginx

from pybuild.execution import disk

FILES = {
    "BUILD": """
        genrule(name = "a", srcs = glob(["in/*"]), outs = ["a.txt"], cmd = "cat $(SRCS) > $@")
        genrule(name = "b", srcs = [":a"], outs = ["b.txt"], cmd = "cat $< > $@")
        sh_test(name = "t", srcs = ["t.sh"], shard_count = 2, env_inherit = ["WORD"])
    """,
    "in/1": "one",
    "t.sh": '#!/bin/sh\n: > "$TEST_SHARD_STATUS_FILE"\n[ ! -e "$1" ]\n',
    ".pybuildrc": "try-import %workspace%/../more.rc\n",
}
BUILD, TEST = ["build", "//:b"], ["test", "//..."]
SETTLING_SECONDS = 0.02


@pytest.fixture
def one(workspace):
    """Its commands have the session of --nodaemon."""
    one = OneCommand(workspace.write(FILES))
    yield one
    one.restart()


def record(one, argv, code=0):
    """Runs the command, and says why it left no record."""
    one.pybuild(*argv, code=code)
    return end_with_a_record(one, argv)


def base_of(workspace):
    (base,) = workspace.home.glob(".cache/pybuild/workspaces/*")
    return base


def run(workspace, *argv):
    """Gives what a real process said, and the modules that it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "pybuild", *argv]
    ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    lines = ran.stderr.splitlines(keepends=True)
    imported = {line.split()[-1] for line in lines if line.startswith("import time:")}
    return "".join(line for line in lines if not line.startswith("import time:")), imported


def link_the_folder(one):
    (one.root / "in").rename(one.root / "elsewhere")
    (one.root / "in").symlink_to("elsewhere")


def turn_a_link(one):
    (one.root / "pybuild-bin").unlink()
    (one.root / "pybuild-bin").symlink_to(base_of(one) / "execroot/pybuild-out/other")


CHANGES = {
    "a source": lambda one: rewrite_in_disguise(one.root / "in/1", b"two"),
    "a file for a glob": lambda one: one.write({"in/2": ""}),
    "a package": lambda one: one.write({"p/BUILD": "fail()"}),
    "a BUILD file": lambda one: one.write({"BUILD": FILES["BUILD"].replace("cat", "tac")}),
    "a link on the way": link_the_folder,
    "an rc file that was absent": lambda one: one.write({"../more.rc": "build -c opt"}),
    "the user's rc file": lambda one: (one.home / ".pybuildrc").write_text("build --no_such_flag"),
    "a variable of a flag": lambda one: one.env.update(FLAVOUR="new"),
    "a variable of a test": lambda one: one.env.update(WORD="new"),
    "the sandbox": lambda one: one.env.update(PYBUILD_SANDBOX="plain"),
    "an inner output": lambda one: one.output("a.txt").unlink(),
    "a test's log": lambda one: next(one.root.glob("pybuild-testlogs/t/*/test.log")).unlink(),
    "a link to the outputs": turn_a_link,
    "the journal": lambda one: (base_of(one) / "journal").unlink(),
    "a clean": lambda one: one.pybuild("clean"),
    "other flags": lambda one: one.build("//:b", "--action_env=A=1"),
}


@pytest.mark.parametrize("is_settled", [False, True])
def test_no_change_is_missed(one, monkeypatch, is_settled):
    """A fresh file counts by its content, and an older one by its signature."""
    monkeypatch.setattr(disk, "_SETTLING_NANOSECONDS", SETTLING_SECONDS * 1e9 if is_settled else 1e18)
    argv, rc = [*TEST, "--action_env=FLAVOUR"], (one.home / ".pybuildrc").read_text()
    for name, change in CHANGES.items():
        time.sleep(2 * SETTLING_SECONDS)
        assert record(one, argv) == "", name
        assert quick_answer(one, argv), name
        change(one)
        assert quick_answer(one, argv) is None, name
        one.restart()
        shutil.rmtree(one.root / "p", ignore_errors=True)
        (one.home / ".pybuildrc").write_text(rc)


@pytest.mark.parametrize("argv", [BUILD, TEST, [*TEST, "--test_output=all", "--color=yes"]])
def test_the_build_that_did_the_work_leaves_the_answer_of_one_that_has_none(one, argv):
    one.write({"unread": ""})
    assert record(one, argv) == ""
    one.env["UNREAD"] = "1"
    one.write({"unread": "new"})
    assert has_true_answer(one, argv)
    assert quick_answer(one, [*argv, "-k"]) is None


def test_a_warning_is_said_again(one):
    one.write({"BUILD": 'genrule(name = "b", outs = ["b.txt"], cmd = ": > $@")', "pybuild-testlogs": ""})
    assert record(one, BUILD) == ""
    assert "WARNING: pybuild-testlogs is not a link" in quick_answer(one, BUILD)
    assert has_true_answer(one, BUILD)


@pytest.mark.parametrize("name", ["in/1", "BUILD"])
def test_a_write_that_moves_no_time_is_seen(one, monkeypatch, name):
    monkeypatch.setattr(disk, "_SETTLING_NANOSECONDS", 0)
    with open(one.root / name, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[0] = mapped[0]
        assert record(one, BUILD) == ""
        assert quick_answer(one, BUILD)
        mapped[0] = ord("#")
        assert quick_answer(one, BUILD) is None


@pytest.mark.parametrize("name", ["in/1", "in/2", "BUILD"])
def test_an_edit_before_the_record_is_made_is_not_taken_for_built(one, name):
    one.pybuild(*BUILD)
    one.write({name: "# new"})
    end_with_a_record(one, BUILD)
    assert quick_answer(one, BUILD) is None


@pytest.mark.parametrize(
    "flag",
    [
        "--nocache_test_results",
        "--stamp",
        "--workspace_status_command=echo >> ../ran",
        "--report=../report",
        "--profile=../profile.json",
        "--execution_log_json_file=../log.json",
        "--export_record=../record.json",
    ],
)
def test_a_command_that_would_do_something_leaves_no_record_and_is_not_done_twice(one, flag):
    def written():
        # Unlike rglob, it passes over a folder that a sandbox's worker is just removing.
        files = (Path(folder, name) for folder, _, names in os.walk(one.root.parent) for name in names)
        return {
            path: path.lstat().st_mtime_ns
            for path in files
            if {"results", "sandbox"}.isdisjoint(path.parts) and path.name != "workspace"
        }

    one.test("//...", flag)
    before = written()
    assert end_with_a_record(one, [*TEST, flag])
    assert written() == before


@pytest.mark.parametrize("flag", ["--nobuild", "--dry_run", "--check_determinism"])
def test_nor_does_a_build_that_is_no_plain_one(one, flag):
    one.pybuild(*BUILD)
    assert record(one, [*BUILD, flag])


def test_nor_what_each_new_process_prints(one):
    one.write({"BUILD": "print('hello')\nfilegroup(name = 'b')"})
    assert record(one, BUILD)


@pytest.mark.parametrize("text", ["ctx.name", "ctx.execute(['true']).stdout", "ctx.workspace_root.basename"])
def test_a_local_rule_must_run_in_each_process_unless_it_only_writes(one, text):
    rule = f"def _make(ctx):\n    ctx.file('BUILD', 'filegroup(name = \"b\") # ' + {text})\n"
    one.write({"r.bzl": rule + "r = repository_rule(_make, local = True)", "BUILD": ""})
    one.write({"MODULE.bazel": "use_repo_rule('//:r.bzl', 'r')(name = 'r')"})
    record(one, argv := ["build", "@r//:b"])
    assert has_true_answer(one, argv) == (text == "ctx.name")


def test_a_failure_in_another_clone_ends_a_tests_answer(one, make_workspace, tmp_path):
    one.write(
        {
            "BUILD": 'sh_test(name = "t", srcs = ["t.sh"], tags = ["no-sandbox"])',
            "t.sh": '#!/bin/sh\n[ ! -e "$1" ]',
        }
    )
    argv = [*TEST, f"--test_arg={tmp_path}/broken"]
    assert record(one, argv) == ""
    assert has_true_answer(one, argv)
    (tmp_path / "broken").touch()
    other = make_workspace("other").write(
        {name: (one.root / name).read_bytes() for name in ("BUILD", "t.sh")}
    )
    other.pybuild(*argv, "--nocache_test_results", code=3)
    assert quick_answer(one, argv) is None
    assert record(one, argv, code=3)


def test_the_host_counts(one, tmp_path):
    one.write({"../sdk1/a/b/c/tool": "1", "../sdk2/tool": "2"})
    (tmp_path / "sdk").symlink_to("sdk1")
    argv = [*BUILD, f"--sandbox_add_mount_pair={tmp_path}/sdk"]
    assert record(one, argv) == ""
    assert has_true_answer(one, argv)
    rewrite_in_disguise(tmp_path / "sdk1/a/b/c/tool", b"2")
    assert quick_answer(one, argv) is None
    assert record(one, argv) == ""
    (tmp_path / "sdk").unlink()
    (tmp_path / "sdk").symlink_to("sdk2")
    assert quick_answer(one, argv) is None


@pytest.mark.parametrize("kind", [Nginx, Casd])
def test_outputs_that_are_only_remote_need_no_server(one, tmp_path, kind):
    with kind(tmp_path / "server") as server:
        argv = [*BUILD, f"--remote_cache={server.url}", "--disk_cache="]
        one.pybuild(*argv)
        one.pybuild("clean")
        one.restart()
        assert record(one, argv) == ""
        assert not one.output("a.txt").exists()
    assert has_true_answer(one, argv)


def test_it_keeps_to_the_locks_and_marks_what_it_uses(one, tmp_path):
    archive = shutil.make_archive(tmp_path / "x", "gztar", one.root / "in")
    checksum = hashlib.sha256(Path(archive).read_bytes()).hexdigest()
    module = f"""
        http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
        http_archive(
            name = "x", url = "file://{archive}", sha256 = "{checksum}",
            build_file_content = "exports_files(['1'])"
        )
    """
    one.write({"MODULE.bazel": module, "BUILD": 'filegroup(name = "b", srcs = ["@x//:1"])'})
    assert record(one, BUILD) == ""
    cache = one.home / ".cache/pybuild"
    for path in (cache / "lock", base_of(one) / "lock"):
        with open(path) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            assert quick_answer(one, BUILD) is None
    marks = [*cache.glob("used/*"), base_of(one) / "workspace"]
    for mark in marks:
        os.utime(mark, (0, 0))
    assert quick_answer(one, BUILD)
    assert len(marks) > 1 and all(mark.stat().st_mtime for mark in marks)


def test_a_record_holds_no_password(one):
    one.env |= {"https_proxy": "http://me:s3cret@127.0.0.1:1", "TOKEN": "s3cret"}
    assert record(one, [*BUILD, "--repo_env=TOKEN", "--remote_header=key=s3cret"]) == ""
    (path,) = base_of(one).glob("quick/*")
    assert b"TOKEN" in path.read_bytes() and b"s3cret" not in path.read_bytes()


def test_a_damaged_record_is_no_answer_and_few_are_kept(one):
    for jobs in range(1, 11):
        assert record(one, argv := [*BUILD, f"--jobs={jobs}"]) == ""
    records = list(base_of(one).glob("quick/*"))
    assert len(records) == 8
    for path in records:
        path.write_bytes(path.read_bytes().replace(b"Build completed", b"Build competed!"))
    assert quick_answer(one, argv) is None


def test_a_real_process_imports_next_to_nothing_and_leaves_the_last_build_to_explain(workspace, tmp_path):
    for name in ("pybuild", "rules"):
        shutil.copytree(CHECKOUT / name, tmp_path / "installed" / name)
    # Its files must be older than a process, whose start is known to a hundredth of a second.
    time.sleep(0.05)
    workspace.write(FILES).env["PYTHONPATH"] = str(tmp_path / "installed")
    run(workspace, *BUILD)
    explained = workspace.pybuild("explain").out
    said, imported = run(workspace, *BUILD)
    assert imported.isdisjoint({"click", "re", "typing", "dataclasses"})
    assert workspace.pybuild("explain").out == explained

    os.utime(tmp_path / "installed/pybuild/execution/keys.py")
    said_in_full, imported = run(workspace, *BUILD)
    assert "click" in imported and timeless(said) == timeless(said_in_full)


def test_a_module_that_python_must_first_compile_is_no_obstacle(workspace, tmp_path):
    workspace.write({"BUILD": "filegroup(name = 'b')"}).env |= {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode"),
    }
    run(workspace, *BUILD)
    assert "click" not in run(workspace, *BUILD)[1]


def test_no_fault_in_leaving_a_record_fails_the_build(workspace):
    fault = "from pybuild.quick import rehearsal; rehearsal.Trace = None"
    command = [sys.executable, "-c", f"{fault}; from pybuild.__main__ import main; main()", *BUILD]
    workspace.write({"BUILD": "filegroup(name = 'b')"})
    ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
    assert ran.returncode == 0 and ran.stderr.splitlines()[-1].startswith("INFO: Build completed")
    assert not list(base_of(workspace).glob("quick/*"))


def test_a_parent_may_ignore_its_childrens_ends(workspace):
    def build():
        command = ["bash", "-c", 'trap "" CHLD; exec "$@"', "-", *workspace.command(*BUILD)]
        ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
        assert ran.returncode == 0 and "Traceback" not in ran.stderr, ran.stderr
        return ran.stderr

    run(workspace.write(FILES), *BUILD)
    assert "0 actions run" in build()
    workspace.write({"in/1": "two"})
    assert "2 actions run" in build()


def test_a_terminal_has_an_answer_of_its_own(workspace):
    def on_a_terminal():
        ours, theirs = pty.openpty()
        env = workspace.env | {"TERM": "xterm", "NO_COLOR": ""}
        subprocess.run(workspace.command(*BUILD), cwd=workspace.root, env=env, stderr=theirs, check=True)
        os.close(theirs)
        shown = b""
        # A terminal's end is an error, and its text may come in parts.
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while part := screen.read(1 << 16):
                shown += part
        return shown

    run(workspace.write(FILES), *BUILD)
    assert b"\x1b[32m" in on_a_terminal()
    assert len(list(base_of(workspace).glob("quick/*"))) == 2
    assert b"\x1b[32m" in on_a_terminal()
    assert "\x1b" not in run(workspace, *BUILD)[0]


def test_a_resident_process_leaves_an_answer_and_the_next_one_builds_nothing_unasked(workspace):
    del workspace.write(FILES).env["PYBUILD_NODAEMON"]
    run(workspace, *BUILD)
    run(workspace, "shutdown")
    said, imported = run(workspace, *BUILD)
    assert "pybuild.quick.answer" in imported and "0 actions run, 2 reused" in said
    # The answer has started a resident process, which may meet this edit while it warms up.
    workspace.write({"in/1": "two", "BUILD": "print('hello')\n" + (workspace.root / "BUILD").read_text()})
    assert (base_of(workspace) / "server.socket").exists()
    said, imported = run(workspace, *BUILD)
    assert "pybuild.quick.answer" not in imported
    assert "hello" in said and "2 actions run" in said and "WARNING" not in said
    assert workspace.read("b.txt") == "two"


def test_warming_up_loads_the_build_but_runs_no_action_and_no_rule(workspace):
    rule = "def _make(ctx):\n    ctx.file('BUILD', 'filegroup(name = \"b\")')\nr = repository_rule(_make)"
    workspace.write(FILES | {"r.bzl": rule, "MODULE.bazel": "use_repo_rule('//:r.bzl', 'r')(name = 'r')"})
    workspace.pybuild(*BUILD)
    workspace.write({"in/1": "two"})
    with workspace._session.warming_up():
        for label in ("//:b", "@r//:b"):
            assert workspace.build(label, code=8).log == []
    assert workspace.read("b.txt") == "one" and not list(base_of(workspace).rglob("record.json"))
    assert workspace.build("//:b", "@r//:b").ran == ["//:a", "//:b"]
