"""Patterns, flags, .pybuildrc, and the commands around `build`."""

import os

import pytest

LEAF = 'genrule(name = "%s", outs = ["%s.txt"], cmd = "echo > $@", tags = %s)\n'
SHOW = """
    def _show(ctx):
        print(ctx.var["COMPILATION_MODE"], ctx.var.get("WHO"), ctx.fragments.cpp.copts)
    show = rule(_show)
"""


@pytest.fixture
def tree(workspace):
    files = {
        f"{package}/BUILD".lstrip("/"): "".join(
            LEAF % (name, name, ["manual"] * (name == "m")) for name in names
        )
        for package, names in {"": "r", "a": "axm", "a/b": "b", "ignored": "i"}.items()
    }
    files["c/BUILD.bazel"] = LEAF % ("c", "c", [])
    return workspace.write(files | {".bazelignore": "ignored/\r\n", "c/BUILD": "not read"})


@pytest.mark.parametrize(
    ("cwd", "patterns", "built"),
    [
        ("", "//...", "//:r //a/b:b //a:a //a:x //c:c"),
        ("", "//a/... -//a/b/...", "//a:a //a:x"),
        ("", "-- //a:all -//a:x //c", "//a:a //c:c"),
        ("", "//a:m a/b a/x.txt", "//a/b:b //a:m //a:x"),
        ("a", ":all", "//a:a //a:x"),
        ("a", "...", "//a/b:b //a:a //a:x"),
        ("a", "b:b x", "//a/b:b //a:x"),
        ("", "//a/b:*", "//a/b:b"),
    ],
)
def test_patterns(tree, cwd, patterns, built):
    assert tree.build(*patterns.split(), cwd=cwd).ran == built.split()


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("build //a:xx", 1, "did you mean 'x'?"),
        ("build //aa:x", 1, "did you mean 'a'?"),
        ("build //ignored:i", 1, "there is no package //ignored"),
        ("build //a/../c", 1, "invalid package name"),
        ("biuld //...", 2, "did you mean 'build'?"),
        ("build //... --keep_gong", 2, "--keep_going"),
        ("build //... -c fast", 2, "'fast' is not one of"),
        ("build //... --define=X", 2, "NAME=VALUE"),
        ("build //... --config=none", 2, "no .pybuildrc defines --config=none"),
        ("build", 2, "name what to build"),
        ("run //a:a", 2, "//a:a is not executable"),
    ],
)
def test_mistakes(tree, words, code, message):
    assert message in tree.pybuild(*words.split(), code=code).err


def test_outside_a_workspace(workspace):
    (workspace.root / "MODULE.bazel").unlink()
    assert "not in a workspace" in workspace.build(code=2).err
    workspace.write({"WORKSPACE": "", "BUILD": LEAF % ("a", "a", [])})
    assert workspace.build().ran == ["//:a"]


RC = """\
# Defaults.
build --define=WHO=rc --copt '-DA=a b'
build:fast -c opt \\
    --config=named
build:named --define=WHO=config
test --define=WHO=test
try-import %workspace%/absent.rc"""


@pytest.mark.parametrize("saved", [RC, "\ufeff" + RC.replace("\n", " \r\n")], ids=["clean", "as on Windows"])
def test_pybuildrc(workspace, saved):
    workspace.write(
        {".pybuildrc": saved.encode(), "s.bzl": SHOW, "BUILD": 'load(":s.bzl", "show")\nshow(name = "s")'}
    )
    assert workspace.build().printed == ['fastbuild rc ["-DA=a b"]']
    assert workspace.build(":s", "--config", "fast").printed == ['opt config ["-DA=a b"]']
    assert workspace.build(":s", "--config=fast", "--define=WHO=line", "--copt", "-O1").printed == [
        'opt line ["-DA=a b", "-O1"]'
    ]
    workspace.pybuild("clean")


def test_a_mistake_in_pybuildrc_has_its_line(workspace):
    assert (
        ".pybuildrc:2: no closing quotation"
        in workspace.write({".pybuildrc": "#\nbuild 'a"}).build(code=2).err
    )


@pytest.mark.parametrize(
    ("flag", "ran"), [("--keep_going=true", 2), ("-k", 2), ("--keep_going=0", 1), ("--nokeep_going", 1)]
)
def test_spellings_of_a_switch(workspace, flag, ran):
    workspace.write({"BUILD": '[genrule(name = n, outs = [n + ".o"], cmd = "false") for n in ["a", "b"]]'})
    assert len(workspace.build("//...", "-j1", flag, code=1).ran) == ran


PROGRAM = {
    "data.txt": "data",
    "say.sh": '#!/bin/sh\necho "$(cat data.txt) $* ${BUILD_WORKSPACE_DIRECTORY##*/}"; exit 5\n',
    "BUILD": """
        sh_binary(name = "say", srcs = ["say.sh"], data = ["data.txt"], args = ["$(location data.txt)"])
        genrule(name = "lib", outs = ["lib.amdgcn.bc", "notes.txt"], cmd = "touch $(OUTS)")
    """,
}


def test_run_starts_in_the_runfiles_with_the_arguments(workspace):
    result = workspace.write(PROGRAM).process("run", "//:say", "--", "-x", "--nodaemon", code=5)
    assert result.out == "data ./data.txt -x --nodaemon workspace\n"


def test_install_sorts_outputs_by_kind(workspace, tmp_path):
    workspace.write(PROGRAM).pybuild("install", "//...", "--prefix", tmp_path / "prefix")
    assert os.listdir(tmp_path / "prefix/lib") == ["lib.amdgcn.bc"]
    assert os.access(tmp_path / "prefix/bin/say", os.X_OK)
    assert (tmp_path / "prefix/bin/say.runfiles/_main/data.txt").read_text() == "data"


def test_info_and_subcommands(tree):
    assert "echo > pybuild-out/" in tree.build("//:r", "-s").err
    assert tree.pybuild("info", "pybuild-bin").out.strip() == os.readlink(tree.root / "pybuild-bin")
    assert f"workspace: {tree.root}" in tree.pybuild("info").out


def test_bazelrc_stands_in_for_a_missing_pybuildrc(workspace):
    lines = (
        "build --enable_platform_specific_config --java_runtime_version 11\nbuild:linux --define WHO=linux"
    )
    workspace.write({".bazelrc": lines, "s.bzl": SHOW, "BUILD": 'load(":s.bzl", "show")\nshow(name = "s")'})
    result = workspace.build()
    assert result.printed == ["fastbuild linux []"]
    assert "ignores these flags of .bazelrc: --java_runtime_version" in result.err
    assert workspace.write({".pybuildrc": ""}).build().printed == ["fastbuild None []"]
