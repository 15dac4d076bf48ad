"""Starlark as Bazel speaks it: values, loading, and the wording of errors."""

import pytest

PRELUDE = """\
Info = provider(fields = ["a", "b"])

def _checked_init(size):
    return {"size": size * 2}

Checked, new_checked = provider(init = _checked_init)

def adder(n):
    return lambda x: x + n

def grown():
    items, counts = [1], {"a": [1]}
    alias = items
    items += [2]
    counts["a"] += [2]
    counts |= {"b": []}
    return alias, counts

def diamond(order):
    a = depset(["a"], order = order)
    b = depset(["b1", "b2"], transitive = [a], order = order)
    c = depset(["c"], transitive = [a], order = order)
    return " ".join(depset(["d"], transitive = [b, c], order = order).to_list())
"""
VALUES = {
    'struct(b = [1], a = "x")': 'struct(a = "x", b = [1])',
    "struct(a = 1) == struct(a = 1), struct(a = 1) == Info(a = 1)": "(True, False)",
    "{struct(a = 1): 2}[struct(a = 1)]": "2",
    "struct(f = adder(2)).f(3)": "5",
    'dir(struct(b = 1, a = 2))[:2], hasattr(Info(a = 1), "b")': '(["a", "b"], False)',
    'getattr(struct(), "x", 7)': "7",
    "Checked(size = 2).size, new_checked(size = 2).size": "(4, 2)",
    '[type(x) for x in (struct(), Info(), depset(), Label("//a"), select({"a": 1}), Info, adder)]': (
        '["struct", "struct", "depset", "Label", "select", "Provider", "function"]'
    ),
    'hasattr(native, "genrule"), hasattr(native, "nothing")': "(True, False)",
    "grown()": '([1, 2], {"a": [1, 2], "b": []})',
    'diamond("default")': "a b1 b2 c d",
    'diamond("postorder")': "a b1 b2 c d",
    'diamond("preorder")': "d b1 b2 a c",
    'diamond("topological")': "d b1 b2 c a",
    "depset([2, 1, 2])": "depset([2, 1])",
    "bool(depset()), bool(depset([0])), bool(struct()), bool(Label('//a'))": "(False, True, True, True)",
    'Label("//a/b").name, Label(":c").package, Label("//a:b") == Label("//a:b")': '("b", "", True)',
    'Label("//a:b").same_package_label("c").package': "a",
    '[x.name for x in sorted([Label("//b:1"), Label("//a:3"), Label("//a:2")])]': '["2", "3", "1"]',
    '["a"] + select({"//conditions:default": ["b"]})': '["a"] + select({"//conditions:default": ["b"]})',
    '"%s|%r|%d%%" % (struct(a = "x"), "y", 3)': 'struct(a = "x")|"y"|3%',
    '"{0}|{k}".format([depset([1])], k = None)': "[depset([1])]|None",
    'json.encode(struct(b = [1, None], a = {"k": True}))': '{"a":{"k":true},"b":[1,null]}',
    "json.decode('[1, 2.5, {\"a\": null}]')": '[1, 2.5, {"a": None}]',
    'proto.encode_text(struct(a = [1, 2])).split("\\n")': '["a: 1", "a: 2", ""]',
    '"a b c".split(" ", 1), "a.b".rpartition("."), "ab".elems()[1]': '(["a", "b c"], ("a", ".", "b"), "b")',
    '"a-b".removeprefix("a").replace("-", "+", 1), "ab".startswith(("x", "a"))': '("+b", True)',
    '{"a": 1}.get("b", default = 2), {"a": 1} | {"a": 3}': '(2, {"a": 3})',
    'sorted(["bb", "a"], key = len, reverse = True), max([1, 3], key = lambda x: -x)': '(["bb", "a"], 1)',
    "sorted([struct(n = 2), struct(n = 1)], key = lambda s: s.n)[0].n": "1",
    'hash("abc"), int("ff", 16), 7 // 2, -7 % 3, 1 << 40, 1 / 4': "(96354, 255, 3, 2, 1099511627776, 0.25)",
    'enumerate(["a"], 1), zip([1], [2]), list(range(4, 0, -2)), reversed([1, 2])': (
        '([(1, "a")], [(1, 2)], [4, 2], [2, 1])'
    ),
    'dict([("a", 1)], b = 2), "b" in {"b": 1}, 3 not in range(3)': '({"a": 1, "b": 2}, True, True)',
}  # fmt: skip


def test_values(workspace):
    prints = "".join(f"print(({expression}))\n" for expression in VALUES)
    workspace.write({"a.bzl": PRELUDE + prints, "BUILD": 'load(":a.bzl", "Info")\nfilegroup(name = "x")'})
    assert dict(zip(VALUES, workspace.build(":x").printed, strict=True)) == VALUES


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("[x for x in depset([1])]", "call .to_list()"),
        ("len(depset([1]))", "'depset' value is not iterable"),
        ("1 in depset([1])", "'in' is not supported"),
        ("depset([1]) + depset([2])", "unsupported binary operation"),
        ('depset([1, "a"])', "of one type"),
        ("depset([[1]])", "cannot be an element"),
        ('depset(order = "preorder", transitive = [depset([1], order = "postorder")])', "cannot take one"),
        ("list(struct(a = 1))", "'struct' value is not iterable"),
        ("struct(a = 1)[0]", "cannot be indexed"),
        ("struct(size = 1).sise", "did you mean 'size'"),
        ("Info(c = 1)", "has no field 'c'"),
        ('[x for x in select({"a": []})]', "no value until analysis"),
        ('Label("//a:b:c")', "invalid target name"),
        ('{"a": 1}[Label("//b")]', 'key Label("//b:b") not found'),
        ('fail("no", 1)', "no 1"),
        ("undefind", "not defined"),
        ("run()", "recursive"),
        ("FROZEN.append(1)", "frozen"),
        ('native.filegroup(name = "x", src = [])', "did you mean 'srcs'"),
    ],
)
def test_a_mistake_is_shown_at_its_own_line_with_its_callers(workspace, statement, message):
    defs = f'Info = provider(fields = ["a"])\nFROZEN = []\ndef run():\n    {statement}\n'
    workspace.write({"a.bzl": defs, "BUILD": 'load(":a.bzl", "run")\nrun()'})
    err = workspace.fails("//:all")
    assert message in err and "a.bzl:4:" in err and statement in err
    assert "_pb_" not in err and "prelude" not in err


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"BUILD": "def f(): pass"}, "BUILD:1:1: functions cannot be defined here"),
        ({"BUILD": 'load("//rules:defs.bzl", "x")'}, "are in @pybuild//rules:defs.bzl"),
        ({"BUILD": 'load("//p:p/a.bzl", "x")', "p/BUILD": "", "p/a.bzl": ""}, "did you mean '//p:a.bzl'"),
        ({"BUILD": 'alias(name = "a", actual = "//p:q")', "p/BUILD": "", "q/BUILD": ""}, "mean '//q:q'"),
        (
            {"BUILD": 'load(":a.bzl", "x")', "a.bzl": "\nx = rule(lambda ctx: [], test = True)\ny = 1\n"},
            "a.bzl:1:1: invalid rule name 'x'",
        ),
        ({"BUILD": "for x in []: pass"}, "'for' statements are not allowed"),
        ({"BUILD": "x = (1,\n"}, "BUILD:1:5: syntax error"),
        ({"BUILD": 'load(":a.bzl", "_x")', "a.bzl": "_x = 1"}, "private"),
        ({"BUILD": 'load(":a.bzl", "sise")', "a.bzl": "size = 1"}, "did you mean 'size'"),
        ({"BUILD": 'load(":a.bzl", "x")', "a.bzl": "x = 1\nx = 2"}, "a.bzl:2:1: 'x' is defined twice"),
        ({"BUILD": 'load(":a.bzl", "x")', "a.bzl": "def x():\n  while True: pass"}, "a.bzl:2:"),
        ({"BUILD": 'load(":a.bzl", "x")', "a.bzl": 'load(":a.bzl", y = "x")\nx = y'}, "load each other"),
        (
            {"BUILD": 'load(":a.bzl", "x")', "a.bzl": 'load(":b.bzl", "x")', "b.bzl": "x = 1"},
            "does not define 'x'",
        ),
        (
            {"BUILD": 'load("//p:a.bzl", "x")', "p/BUILD": "", "p/a.bzl": 'visibility("private")\nx = 1'},
            "its visibility() forbids it",
        ),
    ],
)
def test_what_a_file_may_not_do(workspace, files, message):
    assert message in workspace.write(files).fails("//:all")


def test_a_load_renames_and_each_file_runs_once(workspace):
    workspace.write(
        {
            "lib/BUILD": "",
            "lib/base.bzl": 'print("base")\nx = 1\ny = 2',
            "lib/mid.bzl": 'load(":base.bzl", _x = "x")\nz = _x + 10',
            "BUILD": """
                load("//lib:base.bzl", one = "x", "y")
                load("//lib:mid.bzl", "z")
                print(one, y, z, sep = "-")
                filegroup(name = "x")
            """,
        }
    )
    assert workspace.build(":x").printed == ["base", "1-2-11"]


@pytest.mark.parametrize("spoil", [str.rstrip, "\ufeff{}".format, lambda text: text.replace("\n", " \r\n")])
def test_files_from_another_editor_give_the_same_output(workspace, spoil):
    files = {
        "MODULE.bazel": 'module(name = "m")\n',
        "a.bzl": 'def word():\n    return "é" + "x"\n',
        "BUILD": 'load(":a.bzl", "word")\ngenrule(name = "g", outs = ["o"], cmd = "echo %s >$@" % word())\n',
    }
    workspace.write({name: spoil(text).encode() for name, text in files.items()}).build()
    assert workspace.read("o") == "éx\n"


def test_a_file_that_also_declares_repositories_loads(workspace):
    defs = """
        load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
        load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
        VERSION = "1"
        def deps():
            maybe(http_archive, name = "lib")
    """
    build = 'load(":a.bzl", "VERSION", "deps")\nprint(VERSION)\nfilegroup(name = "x")\n'
    assert workspace.write({"a.bzl": defs, "BUILD": build}).build(":x").printed == ["1"]
    assert "by a module extension" in workspace.write({"BUILD": build + "deps()"}).fails(":x")
