"""Shell completion."""

import pytest

TREE = {
    "BUILD": 'filegroup(name = "top")',
    "lib/BUILD": '[filegroup(name = "part_" + n) for n in ("a", "b", "$(c)")]\nexports_files(["f.txt"])',
    "lib/inner/BUILD": 'filegroup(name = "deep")',
    "only/below/BUILD": "",
    "broken/BUILD": 'filegroup(name = "spelled")\noops(',
    "foreign/BUILD": 'load("@far//:defs.bzl", "thing")\nthing(name = "far_thing")',
    "MODULE.bazel": 'bazel_dep(name = "far", version = "1.0")',
    ".bazelignore": "ignored",
    "ignored/BUILD": "",
}


def complete(workspace, line, cwd=""):
    words = ["pybuild", *line.split(" ")]
    env = {"_PYBUILD_COMPLETE": "zsh_complete", "COMP_WORDS": " ".join(words)}
    result = workspace.pybuild(cwd=cwd, env=env | {"COMP_CWORD": str(len(words) - 1)})
    assert result.err == ""
    return result.out.splitlines()[1::3]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("bui", ["build"]),
        ("build --keep_g", ["--keep_going"]),
        ("build //l", ["//lib/", "//lib:"]),
        ("build //lib:", ["//lib:all", "//lib:part_a", "//lib:part_b"]),
        ("test -c opt //:top //lib/", ["//lib/...", "//lib/inner/", "//lib/inner:"]),
        ("run //:t", ["//:top"]),
        ("build //o", ["//only/...", "//only/below/", "//only/below:"]),
        ("build //broken:s", ["//broken:spelled"]),
        ("build //foreign:f", ["//foreign:far_thing"]),
        ("build //i", []),
        ("build //missing:", []),
        ("info //l", []),
        ("help opencl_b", ["opencl_bc_lib"]),
    ],
)
def test_answers(workspace, line, expected):
    assert complete(workspace.write(TREE), line) == expected


def test_relative_labels(workspace):
    workspace.write(TREE)
    assert complete(workspace, "build :part_a", cwd="lib") == [":part_a"]
    assert complete(workspace, "build inner:d", cwd="lib") == ["inner:deep"]


def test_it_is_silent_when_all_is_broken(workspace):
    workspace.write({**TREE, ".pybuildrc": "'"})
    assert complete(workspace, "build //:t") == ["//:top"]
    workspace.write({"MODULE.bazel": "("})
    assert complete(workspace, "build //:t") == []


@pytest.mark.parametrize(
    ("line", "piece", "expected"),
    [
        ("build //lib:part_", "part_", "part_a part_b"),
        ("build //lib:", "", "all part_a part_b"),
        ("build //lib/i", "//lib/i", "//lib/inner/ //lib/inner:"),
        ("build --compilation_mode=o", "o", "opt"),
    ],
)
def test_bash_which_splits_words_at_colons(reader, workspace, line, piece, expected):
    workspace.write(TREE)
    script = f"""
        eval "$(_PYBUILD_COMPLETE=bash_source pybuild)"
        COMP_LINE='pybuild {line} --later' COMP_POINT={len(f"pybuild {line}")}
        _pybuild_completion pybuild '{piece}'
        echo "${{COMPREPLY[*]}}"
    """
    assert reader.run(script).strip() == expected
