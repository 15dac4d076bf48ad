"""What scripts written for Bazel type: `info`, `version`, a file of patterns, and flags about the output."""

import os
import re

import pytest
from quick_answers import OneCommand, end_with_a_record, quick_answer

from pybuild import __version__

BUILD = """
    [genrule(name = name, outs = [name + ".out"], cmd = "echo said; echo > $@") for name in ("a", "b", "c")]
    genrule(name = "bad", outs = ["bad.out"], cmd = "echo oops; false", tags = ["manual"])
"""


@pytest.fixture
def tree(workspace):
    return workspace.write({"BUILD": BUILD})


def test_version(workspace):
    assert workspace.pybuild("version", cwd="..").out == f"Build label: {__version__}\n"
    assert workspace.pybuild("version", "--gnu_format").out == workspace.pybuild("--version").out


def test_info(tree):
    tree.build("-c", "opt", "//:a")
    outputs, logs = (os.readlink(tree.root / name) for name in ("pybuild-bin", "pybuild-testlogs"))
    assert tree.pybuild("info", "-c", "opt", "bazel-bin").out == f"{outputs}\n"
    result = tree.pybuild("info", "-c", "opt", "bazel-testlogs", "java-home", "bazel-genfiles", code=2)
    assert result.out == f"bazel-testlogs: {logs}\nbazel-genfiles: {outputs}\n"
    assert "there is no key 'java-home'" in result.err
    lines = tree.pybuild("info", "--show_make_env", "--define=a=b").out.splitlines()
    assert {"COMPILATION_MODE: fastbuild", "a: b", f"workspace: {tree.root}"} < set(lines)


def test_info_resolves_no_module_that_its_key_does_not_need(tree):
    tree.write({"MODULE.bazel": 'bazel_dep(name = "absent", version = "1")'})
    assert tree.pybuild("info", "workspace", "--@absent//:flag").out == f"{tree.root}\n"
    assert "absent" in tree.pybuild("info", "bazel-bin", "--@absent//:flag", code=2).err


def test_a_file_of_patterns(tree):
    tree.write(
        {"in/list": b"\xef\xbb\xbf//:all # all\r\n\r\n  # but\r\n -//:b \r\n", "empty": "", "binary": b"\xff"}
    )
    assert tree.build("--target_pattern_file=list", cwd="in").ran == ["//:a", "//:c"]
    assert "but not both" in tree.build("--target_pattern_file=empty", "//:a", code=2).err
    assert "absent: cannot read" in tree.build("--target_pattern_file=absent", code=2).err
    assert "not UTF-8" in tree.build("--target_pattern_file=binary", code=2).err
    assert "empty has no patterns" in tree.build("--target_pattern_file=empty").err
    tree.test("--target_pattern_file=empty", code=4)
    tree.write({"list": "//:absent"})
    for command in ("test", "coverage", "fetch", "compdb"):
        assert "absent" in tree.pybuild(command, "--target_pattern_file=list", code=1).err


def test_quick_answers(tree):
    tree = OneCommand(tree.write({"list": "//:a"}))
    argv = ["build", "--target_pattern_file=list", "--ui_event_filters=-info"]
    tree.pybuild(*argv)
    assert end_with_a_record(tree, argv) == ""
    assert quick_answer(tree, argv) == "Target //:a up-to-date:\n  pybuild-bin/a.out\n"
    tree.write({"list": "//:b"})
    assert quick_answer(tree, argv) is None
    # It would give the time of the last build.
    argv = ["build", "--show_timestamps", "//:a"]
    assert re.search(r"^\(\d\d:\d\d:\d\d\) INFO: Build completed", tree.pybuild(*argv).err, re.MULTILINE)
    assert end_with_a_record(tree, argv) and quick_answer(tree, argv) is None


def test_verbose_failures(tree):
    assert "'set -euo pipefail; echo oops; false'" in tree.fails("--verbose_failures", "//:bad")
    assert "echo oops" not in tree.fails("--noverbose_failures", "//:bad")


@pytest.mark.parametrize(
    ("flags", "starts"),
    [
        ("--curses=no", ["[1/2]", "INFO:", "said", "ERROR:", "oops", "Target", "FAILED:"]),
        ("--noshow_progress --ui_event_filters=-info,-stderr", ["ERROR:", "oops", "FAILED:"]),
        ("--ui_event_filters=,+info", ["INFO:", "said"]),
        ("--ui_event_filters=info,progress --ui_event_filters=-INFO", ["[1/2]"]),
    ],
)
def test_what_is_shown(tree, flags, starts):
    tree.write({"BUILD": BUILD.replace('tags = ["manual"]', 'srcs = ["a"]')})
    lines = tree.fails(*flags.split(), "-k", "--show_result=2", "//:a", "//:bad").splitlines()
    assert [line.split()[0] for line in lines if not line.startswith(" ")] == starts


def test_filters_leave_a_querys_answer(tree):
    assert tree.pybuild("query", "--noshow_progress", "--ui_event_filters=-info", "//:a").out == "//:a\n"
    assert "'news' is not one of" in tree.pybuild("query", "--ui_event_filters=-news", "//:a", code=2).err


def test_the_rate_and_the_form_of_progress(tree):
    assert tree.build("--show_progress_rate_limit=600", "//:all").err.count("] Executing") == 1
    tree.write({"BUILD": "genrule(name = 'with_a_very_long_name', outs = ['o'], cmd = 'sleep 1; echo > $@')"})
    said = tree.build("--curses=yes", "--terminal_columns=40", "//:all", env={"TERM": "dumb"}).err
    assert "\x1b[2K" in said and "…" in said and "] Executing" not in said
