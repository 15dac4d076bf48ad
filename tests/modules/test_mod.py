"""`pybuild mod`. The answers are Bazel 9's, but for canonical names and the spaces that end its lines."""

import json
import textwrap

import pytest

EXTENSION = """
    made = repository_rule(lambda ctx: ctx.file("BUILD"), attrs = {"count": attr.int(), "file": attr.label()})

    def _make(ctx):
        made(name = "wanted", count = ctx.modules[0].tags.tag[0].count, file = "//:BUILD")
        made(name = "spare")

    ext = module_extension(_make, tag_classes = {"tag": tag_class({"count": attr.int()})})
"""
ROOT = """module(name = "app", version = "3")
bazel_dep(name = "top", version = "1")
bazel_dep(name = "mid", version = "1", repo_name = "middle")
bazel_dep(name = "base", version = "1")
bazel_dep(name = "near", version = "1")
local_path_override(module_name = "near", path = "near")
single_version_override(module_name = "pinned", version = "1")
ext = use_extension("@near//:ext.bzl", "ext")
ext.tag(count = 3)
use_repo(ext, mine = "wanted")
"""
GRAPH = {
    "base@1": "old@1",
    "base@2": "zleaf@1",
    "deep@1": "deeper@1 base@1",
    "deeper@1": "zleaf@2 mid@1 pinned@2",
    "mid@1": "base@2 deep@1",
    "old@1": "zleaf@1",
    "pinned@1": "",
    "top@1": "deep@1 near@1",
    "zleaf@1": "",
    "zleaf@2": "",
}
TREES = {
    "graph --from=deep --verbose": """
        └╌╌╌deep@1
            ├───base@2 (was 1, cause mid@1)
            │   └───zleaf@2 (was 1, cause deeper@1)
            └───deeper@1
                ├───zleaf@2 (*)
                ├───mid@1
                │   ├───deep@1 (cycle)
                │   └───base@2 (*)
                └───pinned@1 (was 2, cause single_version_override)
    """,
    "--charset=ascii deps deeper @middle": """
        |___mid@1
        |   |___base@2
        |   |___deep@1
        |...deeper@1
            |___mid@1 (*)
            |___pinned@1
            |___zleaf@2
    """,
    "deps base --include_unused": """
        ├───base@1 (unused)
        │   └───old@1 (unused)
        └───base@2
            ├───zleaf@1 (unused)
            └───zleaf@2
    """,
    "explain zleaf": """
        ├───base@2
        │   └───zleaf@2 #
        └───mid@1
            └╌╌╌deeper@1
                └───zleaf@2 #
    """,
    "path zleaf@2": """
        └───base@2
            └───zleaf@2 #
    """,
    "all_paths @@base+ --from=top": """
        └───top@1
            └───deep@1
                ├───base@2 #
                └───deeper@1
                    └───mid@1
                        └───base@2 #
    """,
}


@pytest.fixture
def mod(workspace, site):
    for key, needs in GRAPH.items():
        requests = (
            'bazel_dep(name = "{}", version = "{}")\n'.format(*each.split("@")) for each in needs.split()
        )
        site.publish(*key.split("@"), "".join(requests))
    workspace.write(
        {"MODULE.bazel": ROOT, "near/MODULE.bazel": "", "near/BUILD": "", "near/ext.bzl": EXTENSION}
    )
    registry = f"--registry={site.served}/registry"
    yield lambda *words, code=0: workspace.pybuild("mod", *words, registry, code=code)
    assert site.requests == []


def test_trees(mod):
    for question, answer in TREES.items():
        lines = [line.rstrip() for line in mod(*question.split()).out.strip().splitlines()]
        assert lines == ["<root> (app@3)", *textwrap.dedent(answer).strip().splitlines()], question


def test_json_and_graphviz(mod):
    (mid,) = json.loads(mod("explain", "pinned", "--output=json", "--verbose").out)["dependencies"]
    (pinned,) = mid["indirectDependencies"][0]["dependencies"]
    assert (mid["apparentName"], pinned["key"], pinned["originalVersion"]) == ("middle", "pinned@1", "2")
    assert mod("explain", "pinned", "--output=graph", "--verbose").out.splitlines()[4:] == [
        '  "<root>" -> "mid@1" [  ]',
        '  "mid@1" -> "deeper@1" [ style=dashed ]',
        '  "deeper@1" -> "pinned@1" [ label=SVO ]',
        '  "pinned@1" [ shape=diamond style=solid ]',
        "}",
    ]


def test_definitions(mod, site):
    top, near, mine = mod("show_repo", "top", "near", "@mine").out.strip().split("\n\n")
    assert top.startswith("## top@1:\n") and f'  urls = ["{site.url}/top-1.tgz"],\n' in top
    assert near.endswith('local_repository(\n  name = "near",\n  path = "near",\n)')
    assert mine.splitlines()[1:] == [
        'load("@@near//:ext.bzl", "made")',
        "made(",
        '  name = "near++ext+wanted",',
        '  _original_name = "wanted",',
        "  count = 3,",
        '  file = Label("@@near//:BUILD"),',
        ")",
    ]
    assert mod("show_extension", "@near//:ext.bzl%ext").out.strip().splitlines()[3:] == [
        "  - wanted (imported by <root>)",
        "  - spare",
        "",
        "## Usage in <root> from MODULE.bazel:8",
        "ext.tag(count=3)",
        "use_repo(",
        "  ext,",
        '  mine="wanted",',
        ")",
    ]
    of_root, of_mid = map(json.loads, mod("dump_repo_mapping", "", "mid+").out.splitlines())
    assert (of_root["middle"], of_root["mine"], of_mid["deep"]) == ("mid", "near++ext+wanted", "deep")


def test_mistakes(mod):
    for question, message in {
        "deps zleef": "did you mean 'zleaf'",
        "show_repo base@1": "'pybuild mod explain base@1 --include_unused' shows it",
        "--from deps graph": "the graph has no module deps",
        "explain base@9": "it has base@2",
        "path @mine": "@mine is no module",
        "show_repo @mid": "no repository @mid is visible from <root>",
        "show_repo <root>": "has no definition",
        "show_extension near": "is not an extension",
        "show_extension near//:ext.bzl%other": "no module uses",
    }.items():
        assert message in mod(*question.split(), code=2).err
