"""`pybuild cquery`, and `aquery --output=jsonproto`."""

import json
import re

import pytest
from insight.varied_targets import FILES

FLAVOUR = """--starlark:expr=[
    (target.label.name, o and (o["//command_line_option:compilation_mode"], o.get("//kit:flag")))
    for o in [build_options(target)]
][0]"""


@pytest.fixture
def tree(workspace):
    return workspace.write(FILES)


def labels(tree, *args):
    """With `*` for the id of a configuration."""
    return re.sub(r" \([0-9a-f]{7}\)", "*", tree.pybuild("cquery", *args).out).splitlines()


def test_selects_transitions_tools_and_toolchains(tree):
    plain = ["//app:app*", "//lib:base*", "//lib:base*", "//lib:opt*", "//lib:opt*", "//lib:other*"]
    assert labels(tree, "deps(//app)", "--noimplicit_deps", "--notool_deps") == [
        *plain,
        "@nick//:e.txt (null)",
    ]
    assert labels(tree, "kind(source, deps(//app))", "-c", "opt") == ["//lib:fast.txt (null)"]
    assert labels(tree, "filter(kit, deps(//app, 1))") == ["//kit:kit*", "//kit:type*"]
    assert "//kit:pen*" in labels(tree, "deps(//app:noting, 1)")
    assert labels(tree, "somepath(//app, //lib:fast.txt)") == [
        "//app:app*",
        "//lib:base*",
        "//lib:fast.txt (null)",
    ]
    assert labels(tree, "attr(text, slow, //app:all)") == ["//app:app*"]
    assert labels(tree, "attr(text, slow, //app:all)", "-c", "opt") == []
    assert labels(tree, "//app:alien", "--output=label_kind") == ["thing rule //app:alien*"]
    assert r'  text = "é<\"\x01slow",' in labels(tree, "//app", "--output=build")
    assert '  "//lib:other*" -> "//lib:base*"' in labels(tree, "deps(//app)", "--output=graph")


def test_the_universe_and_its_configurations(tree):
    def flavours(text):
        return sorted(labels(tree, text, "--universe_scope=//app", "--output=starlark", FLAVOUR))

    home, moved, tool = (
        '("base", ("fastbuild", None))',
        '("base", ("fastbuild", "moved"))',
        '("base", ("opt", None))',
    )
    assert labels(tree, "//lib:base") == ["//lib:base*"]
    assert flavours("//lib:base + //app:alien") == [moved, home, tool]
    assert flavours("config(//lib:base, target)") == [home]
    assert flavours("config(//lib:fast.txt + //lib:base, target)") == [home]
    assert labels(tree, "config(//lib:fast.txt, target)") == ["//lib:fast.txt (null)"]
    assert flavours("config(//lib:base, anyexec)") == flavours("labels(tool, //app)") == [tool]
    assert flavours("config(//lib:*, null)") == ['("fast.txt", None)', '("friends", None)']
    id = tree.pybuild("cquery", "labels(moved, //app)").out[-9:-2]
    tree.restart()
    assert flavours(f"config(//lib:base, {id})") == [moved]
    assert "//lib:base (" in tree.pybuild("cquery", "config(//lib:base, null)", code=1).err


def test_files_are_those_of_a_build(tree):
    def names(*flags):
        return [path.rpartition("/")[2] for path in labels(tree, "//app", "--output=files", *flags)]

    (path,) = labels(tree, "//lib:other", "--output=files")
    assert re.fullmatch(r"pybuild-out/\w+-fastbuild/bin/lib/base.o", path)
    assert names("--output_groups=+extra") == ["app.o", "app.d"]
    assert names("--output_groups=notes", "--aspects=//:rules.bzl%note") == ["app.note"]


def test_starlark(tree):
    def answer(text, expression, **options):
        return tree.pybuild("cquery", text, "--output=starlark", f"--starlark:expr={expression}", **options)

    assert labels(tree, "//lib:other", "--output=starlark") == ["@@//lib:base"]
    assert answer("//app", 'providers(target)["//:info.bzl%Word"].text[-4:]').out == "slow\n"
    assert (
        answer("//app + //app:alien", '"IncompatiblePlatformProvider" in providers(target)').out
        == "True\nFalse\n"
    )
    partly = answer("//lib:fast.txt + //lib:opt", "target.files.to_list()[0].path")
    assert partly.out == "lib/fast.txt\n" and "for //lib:opt (" in partly.err
    assert "--starlark:expr:1:3: name 'targt'" in answer("//app", "1+targt", code=2).err
    for body, said in {
        "def format(t):\n  return t.label.name": "app\n",
        "format = 1": "format(target)",
    }.items():
        tree.write({"f.cquery": body})
        result = tree.pybuild("cquery", "//app", "--output=starlark", "--starlark:file=f.cquery", code=None)
        assert said in (result.err if result.code else result.out)


def test_mistakes_and_edits(tree):
    assert "function of 'query'" in tree.pybuild("cquery", "siblings(//app)", code=2).err
    assert "function of 'cquery'" in tree.pybuild("query", "config(//app, null)", code=2).err
    tree.write({"BUILD": 'alias(name = "a", actual = "//lib:base")\nfilegroup(name = "b")'})
    assert "not visible" in tree.pybuild("cquery", "//:all", code=1).err
    assert tree.pybuild("cquery", "//:all", "-k", code=1).out.startswith("//:b (")
    assert "app.o" in tree.pybuild("aquery", "//:a + //app", "-k", code=1).out
    tree.write({"BUILD": 'alias(name = "a", actual = "//kit:pen")'})
    assert labels(tree, "deps(//:all)") == ["//:a*", "//kit:pen*"]


def test_each_typed_target_is_a_configuration(workspace):
    build = """
        config_setting(name = "gpu", values = {"target.kind": "rocm"})
        more = select({":gpu": ["BUILD"], "//conditions:default": []})
        filegroup(name = "chosen", srcs = [":shared"] + more)
        filegroup(name = "shared")
    """
    workspace.write({"BUILD": build})
    found = labels(
        workspace,
        "config(kind(filegroup, deps(//:chosen)), target)",
        "--target=llvm",
        "--target=rocm -mcpu=gfx90a",
    )
    assert found == ["//:chosen*", "//:chosen*", "//:shared*"]


def test_the_action_graph(tree):
    def graph(*args):
        found = json.loads(tree.pybuild("aquery", "--output=jsonproto", *args).out)
        return {name: {each.get("id", i): each for i, each in enumerate(found[name])} for name in found}

    def path(artifact):
        parts, fragment = [], found["artifacts"][artifact]["pathFragmentId"]
        while fragment:
            parts.insert(0, found["pathFragments"][fragment]["label"])
            fragment = found["pathFragments"][fragment].get("parentId")
        return "/".join(parts)

    def members(id):
        files = found["depSetOfFiles"][id]
        inner = (name for part in files.get("transitiveDepSetIds", ()) for name in members(part))
        return [*map(path, files.get("directArtifactIds", ())), *inner]

    found = graph("outputs('.*(app.o|note)', deps(//app:noting))", "--include_file_write_contents")
    thing, *notes = found["actions"].values()
    output = path(thing["primaryOutputId"])
    assert thing["arguments"][-1] == output and {"key": "K", "value": "v"} in thing["environmentVariables"]
    assert [name for id in thing["inputDepSetIds"] for name in members(id)] == [
        output.replace("app/app", "lib/base")
    ]
    assert [found["artifacts"][id].get("isTreeArtifact") for id in thing["outputIds"]] == [None, True]
    assert found["targets"][thing["targetId"]] == {"id": 1, "label": "//app:app", "ruleClassId": 1}
    assert found["ruleClasses"][1]["name"] == "thing"
    assert output.startswith(f"pybuild-out/{found['configuration'][thing['configurationId']]['mnemonic']}/")
    assert [(path(note["primaryOutputId"]).rpartition("/")[2], note["fileContents"]) for note in notes] == [
        ("app.note", "noted"),
        ("base.note", "noted"),
    ]
    assert found["aspectDescriptors"][notes[0]["aspectDescriptorIds"][0]]["name"] == "//:rules.bzl%note"

    bare = graph(
        "deps(//app:noting)", "--include_artifacts=false", "--noinclude_aspects", "--noinclude_commandline"
    )
    assert set(bare) == {"actions", "targets", "configuration", "ruleClasses"}
    assert not any("arguments" in action for action in bare["actions"].values())
    assert sum(each.get("isTool", 0) for each in bare["configuration"].values()) == 1
    assert len({action["actionKey"] for action in bare["actions"].values()}) == 5
    (parameters,) = graph("//app", "--include_param_files")["actions"][0]["paramFiles"]
    assert parameters["arguments"] == [output]
    assert graph("//kit:pen") == {}


def test_a_wildcard_passes_over_a_manual_target_that_fails(workspace):
    build = """
        filegroup(name = "good", tags = ["manual"])
        filegroup(name = "bad", srcs = ["//none"], tags = ["manual"])
    """
    result = workspace.write({"BUILD": build}).pybuild("cquery", "//...")
    assert result.out.split()[::2] == ["//:good"] and "//:bad is left out" in result.err
    workspace.pybuild("cquery", "//:bad", code=1)
