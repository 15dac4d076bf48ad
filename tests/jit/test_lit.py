"""lit_test and lit_test_suite, with the real lit."""

import re

import pytest

RESULTS = {
    "right.lit": ("RUN: echo 42 | FileCheck %s\nCHECK: 42\n", "PASSED"),
    "wrong.lit": ("RUN: echo 41 | FileCheck %s\nCHECK: 42\n", "FAILED"),
    "pipefail.lit": ("RUN: false | true\n", "FAILED"),
    "no_run_line.lit": ("CHECK: 42\n", "FAILED"),
    "expected_failure.lit": ("XFAIL: system-linux\nRUN: false\n", "PASSED"),
    "unexpected_pass.lit": ("XFAIL: *\nRUN: true\n", "FAILED"),
    "requires.lit": ("REQUIRES: gpu\nRUN: false\n", "SKIPPED"),
    "unsupported.lit": ("UNSUPPORTED: fast && target={{.*linux.*}}\nRUN: false\n", "SKIPPED"),
    "windows.lit": ("\ufeffRUN: echo 42 | FileCheck %s  \r\nCHECK: 42", "PASSED"),
    "a $(b);'c'/d > e.lit": ("RUN: FileCheck %s < %S/near.txt\nCHECK: close by\n", "PASSED"),
    "undeclared.lit": ("RUN: cat %S/undeclared.txt\n", "FAILED"),
    "attributes.lit": (
        """
        RUN: greet %word %word_list %from_config > %t
        RUN: cat %input %S/input.txt >> %t
        RUN: FileCheck %s --match-full-lines < %t
        CHECK: hello one two three
        CHECK-NEXT: data
        CHECK-NEXT: data
        """,
        "PASSED",
    ),
}

BUILD = """
load("@pybuild//rules:defs.bzl", "lit_test_suite")

sh_binary(name = "greet", srcs = ["greet.sh"])

lit_test_suite(
    name = "suite",
    srcs = glob(["**/*.lit"]),
    available_features = ["fast"],
    config = "extra.cfg.py",
    data = ["input.txt"] + glob(["*/near.txt"]),
    env = {"GREETING": "hello"},
    substitutions = {"%word": "one", "%word_list": "two", "%input": "$(location input.txt)"},
    tools = [":greet"],
)
"""


def test_each_file_gets_lits_result(workspace):
    workspace.write({name: text for name, (text, _) in RESULTS.items()}).write(
        {
            "BUILD": BUILD,
            "greet.sh": '#!/bin/sh\necho "$GREETING" "$@"\n',
            "extra.cfg.py": 'config.substitutions.append(("%from_config", "three"))\n',
            "input.txt": "data\n",
            "undeclared.txt": "data\n",
            "a $(b);'c'/near.txt": "close by\n",
        }
    )
    summary = workspace.test("//:suite", code=3).err
    results = dict(re.findall(r"^//:(.*)\.test +([A-Z]+)", summary, re.MULTILINE))
    assert results == {name: status for name, (_, status) in RESULTS.items()}
    log = (workspace.root / "pybuild-testlogs/wrong.lit.test/test.log").read_text()
    assert "CHECK: expected string not found in input" in log


def test_an_edit_reruns_one_file(workspace):
    build = 'load("@pybuild//rules:defs.bzl", "lit_test_suite")\nlit_test_suite("s", glob(["*.ll"]))'
    workspace.write({"BUILD": build, "a.ll": "; RUN: true\n", "b.ll": "; RUN: true\n"}).test()
    workspace.write({"b.ll": "; RUN: not false\n"})
    assert workspace.test().ran == ["//:b.ll.test"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('lit_test_suite("s", [])', "lit_test_suite `s` has no srcs"),
        ('lit_test("t", "a.ll", tools = ["x/tool", "y/tool"])', "two tools are named tool"),
    ],
)
def test_mistakes(workspace, call, message):
    build = 'load("@pybuild//rules:defs.bzl", "lit_test", "lit_test_suite")\n' + call
    workspace.write({"BUILD": build, "a.ll": "", "x/tool": "", "y/tool": ""})
    assert message in workspace.fails()
