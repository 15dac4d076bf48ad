"""The sh_ and py_ rules."""

import subprocess

import pytest


def test_a_shell_test_has_its_libraries_data_and_environment(workspace):
    workspace.write({
        "BUILD": """
            load("@rules_shell//shell:sh_test.bzl", "sh_test")
            sh_library(name = "lib", srcs = ["lib.sh"], data = ["want.txt"])
            sh_binary(name = "tool", srcs = ["tool.sh"])
            sh_test(
                name = "t",
                srcs = ["t.sh"],
                args = ["one"],
                data = [":tool"],
                env = {"TOOL": "$(rootpath :tool)"},
                env_inherit = ["SECOND"],
                deps = [":lib"],
            )
            sh_binary(name = "two", srcs = ["t.sh", "tool.sh"])
        """,
        "lib.sh": "want() { cat want.txt; }\n",
        "want.txt": "one two",
        "tool.sh": '#!/bin/sh\necho "$@"\n',
        "t.sh": '#!/bin/sh\n. ./lib.sh\ntest "$(./$TOOL $1 $SECOND)" = "$(want)"\n',
    })  # fmt: skip
    workspace.test("//:t", env={"SECOND": "two"})
    workspace.test("//:t", env={"SECOND": "three"}, code=3)
    assert "expected one script, but got 2" in workspace.fails("//:two")


PYTHON = {
    "lib/BUILD": """
        package(default_visibility = ["//visibility:public"])
        py_library(name = "words", srcs = ["words.py"], deps = [":vendored"])
        py_library(name = "vendored", srcs = ["third/base.py"], imports = ["third"])
    """,
    "lib/words.py": "import base\nWORD = base.WORD\n",
    "lib/third/base.py": "WORD = 'hello'\n",
    # The standard library has a package of this name, which would win over a folder with no __init__.py.
    "email/BUILD": """
        load("@rules_python//python:defs.bzl", "py_binary", "py_test")
        py_binary(name = "app", srcs = ["app.py", "own.py"], main = "app.py", deps = ["//lib:words"])
        genrule(name = "as_tool", outs = ["said"], tools = [":app"], cmd = "$(location :app) tool > $@")
        py_test(name = "t", srcs = ["t.py"], data = [":app"])
        py_binary(name = "nosy", srcs = ["nosy.py"])
    """,
    "email/own.py": "",
    "email/app.py": "import sys, email.own\nfrom lib.words import WORD\nprint(WORD, *sys.argv[1:])\n",
    "email/t.py": "import subprocess\nassert subprocess.check_output(['email/app']) == b'hello\\n'\n",
    "email/nosy.py": "import own\n",
}


def test_a_python_program_runs_wherever_it_is_used(workspace):
    workspace.write(PYTHON).test()
    assert workspace.read("email/said") == "hello tool\n"
    said = subprocess.check_output([workspace.output("email/app"), "a b"], cwd="/", env={})
    assert said == b"hello a b\n"
    assert not list((workspace.root / "lib").glob("__pycache__"))
    assert "No module named 'own'" in workspace.pybuild("run", "//email:nosy", code=1).err


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("", "say which module to run with `main`"),
        ('main = "c.py"', "main: c.py is not in srcs"),
        ('main = "b.py", python_version = "PY2"', "python_version"),
        ('main = "b.py", imports = ["../.."]', "imports: '../..' is outside the runfiles"),
    ],
)
def test_mistakes_in_python_rules_are_named(workspace, attributes, message):
    workspace.write(
        {"BUILD": f'py_binary(name = "a", srcs = ["b.py"], {attributes})', "b.py": "", "c.py": ""}
    )
    assert message in workspace.fails()
