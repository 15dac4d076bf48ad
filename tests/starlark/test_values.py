"""What stands for Bazel's values never shows, and what the host gives cannot be changed."""

import pytest

WRITE = """
def _write(ctx):
    out = ctx.actions.declare_file("o")
    ctx.actions.write(out, %s)
    return DefaultInfo(files = depset([out]))
write = rule(_write)
"""


def values(workspace, *expressions, head=""):
    text = head + "".join(f"print(({expression}))\n" for expression in expressions) + "X = 1\n"
    workspace.write({"a.bzl": text, "BUILD": 'load(":a.bzl", "X")\nfilegroup(name = "x")'})
    return workspace.build(":x").printed


def test_values_that_once_came_out_wrong(workspace):
    wanted = {
        '"-DX={}".format(16777216.0)': "-DX=16777216.0",
        '"%s" % 1e6, str([1e6])': '("1000000.0", "[1000000.0]")',
        '" a ".strip(""), " a ".strip(None), "a,b".split(",", None)': '(" a ", "a", ["a", "b"])',
        'select({"//a": 1}) == select({"//a": 1}), select({"//a": 1}) == select({"//a": 2})': "(True, False)",
        '[1] + select({"//a": []}) == [1] + select({"//a": []})': "True",
        "len(depset([struct(a = 1), struct(a = True), struct(a = 1)]).to_list())": "2",
        "len(depset([struct(a = [1]), struct(a = [True]), struct(a = [1])]).to_list())": "2",
        "depset([struct(f = answer)]).to_list()[0].f()": "42",
        "[answer, depset([(answer,)])]": "[<function answer>, depset([(<function answer>,)])]",
        "json.decode('{\"a\": 1}'), Deep0(n = 1).n": '({"a": 1}, 9)',
    }
    head = "def answer():\n    return 42\nDeep8 = provider()\n"
    for level in reversed(range(8)):
        init = f'lambda n: {{"n": Deep{level + 1}(n = n).n + 1}}'
        head += f"Deep{level}, _new{level} = provider(init = {init})\n"
    assert values(workspace, *wanted, head=head) == list(wanted.values())


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("[len][0](S)", "not iterable"),
        ("[list(S), lambda list: list]", "not iterable"),
        ("zip(*[S])", "not iterable"),
        ("S < struct(a = 2)", "have no order"),
        ("sorted([S, S])", "have no order"),
        ("max(S, struct(a = 2))", "have no order"),
        ("[a for a, b, c, d in [struct(x = [])]]", "cannot be unpacked"),
        ("[a for _, (a, b, c, d, e, f) in [(0, S)]]", "cannot be unpacked"),
        ("S[1:]", "not a sequence"),
        ("hash(depset([1]))", "takes a string"),
        ('bytes("#")', "not defined"),
        ("{1: 2}.size", "'dict' value has no field or method 'size'"),
        ("(1).size", "'int' value has no field or method 'size'"),
        ("None.size", "'NoneType' value has no field or method 'size'"),
        ('Label("//a\\0b")', "NUL"),
    ],
)
def test_a_value_is_opaque(workspace, expression, message):
    workspace.write({"a.bzl": f"S = struct(a = 1)\nX = {expression}\n", "BUILD": 'load(":a.bzl", "X")'})
    error = workspace.fails()
    assert "a.bzl:2:" in error and message in error


def test_a_written_file_keeps_its_nul_characters(workspace):
    build = 'load(":a.bzl", "write")\nwrite(name = "w")'
    workspace.write({"a.bzl": WRITE % '"\\0".join(["a", "é", "c"])', "BUILD": build}).build()
    assert workspace.read("o") == "a\0é\0c"


def test_an_octal_escape_is_one_byte(workspace):
    wanted = {
        r'len("\377"), len("a\200é\0"), len(r"\377"), len("\\377")': "(1, 5, 4, 4)",
        r""""\303\251" == "é", "é"[0] == '\303', "\377" > "a" """: "(True, True, True)",
        r'{"\300": 1, "\301": 2}["\301"], "\377%s" % "\376" == "\377\376"': "(2, True)",
        r'repr("\377") == "\"\377\"", "{!r}".format("\377") == repr("\377")': "(True, True)",
        r'json.decode(json.encode({"\376": "\377", "\375": ""})) == {"\376": "\377", "\375": ""}': "True",
        r'"\342\234\223 \377"': "✓ \ufffd",
        r'"A\377É".lower() == "a\377é", "\376a\357\277\275".upper() == "\376A\357\277\275"': "(True, True)",
        r'"\376a".lstrip("\377") == "\376a", "\377é\376\377".rstrip("\377") == "\377é\376"': "(True, True)",
        r'"\377\377aé\377".strip("é\377"), "\377".strip("\377")': '("a", "")',
        "len({byte: 0 for byte in ALL.elems()})": "256",
    }
    head = 'ALL = "' + "".join(f"\\{number:o}" for number in range(256)) + '"\n'
    assert values(workspace, *wanted, head=head) == list(wanted.values())
    assert "a.bzl:1:" in workspace.write({"a.bzl": r'X = "\377\400"'}).fails()
    error = workspace.write({"a.bzl": r'X = ["\377", Label("//\377")]'}).fails()
    assert "a.bzl:1:19:" in error


def test_bytes_that_are_not_utf8_reach_files_and_commands(workspace):
    rules = r"""
        def _bytes(ctx):
            written, filled = ctx.actions.declare_file("written"), ctx.actions.declare_file("filled")
            ctx.actions.write(written, "\377\0" + ctx.attr.text)
            ctx.actions.expand_template(template = written, output = filled, substitutions = {"\377": "\300"})
            return DefaultInfo(files = depset([filled]))
        some_bytes = rule(_bytes, attrs = {"text": attr.string()})
        def _made(ctx):
            ctx.file("f", "\373")
            ctx.file("BUILD", "exports_files(['f'])")
        made = repository_rule(_made)
    """
    build = r"""
        load(":a.bzl", "some_bytes")
        some_bytes(name = "b", text = "\376")
        genrule(name = "g", srcs = [":b", "@made//:f"], outs = ["o"], cmd = "(cat $(SRCS); printf \375) >$@")
    """
    module = 'use_repo_rule("//:a.bzl", "made")(name = "made")'
    workspace.write({"a.bzl": rules, "BUILD": build, "MODULE.bazel": module})
    for _ in range(2):
        workspace.restart()
        workspace.build(":g")
        assert workspace.output("o").read_bytes() == b"\300\0\376\373\375"


@pytest.mark.parametrize(
    "statement",
    [
        'ctx.attr.flags.append("x")',
        'ctx.attr.tags.append("x")',
        "ctx.attr.deps.pop()",
        "ctx.files.deps.pop()",
        "ctx.files.many.pop()",
        "ctx.outputs.outs.pop()",
        'ctx.features.append("x")',
        'ctx.var["X"] = "1"',
        'ctx.attr.deps[0][platform_common.TemplateVariableInfo].variables["A"] = "2"',
    ],
)
def test_what_a_rule_is_given_is_frozen(workspace, statement):
    rules = f"""
        def _change(ctx):
            {statement}
        change = rule(_change, fragments = ["cpp"], attrs = {{
            "flags": attr.string_list(), "deps": attr.label_list(), "many": attr.label(),
            "outs": attr.output_list(),
        }})
        def _give(ctx):
            files = [ctx.actions.declare_file("%s%d" % (ctx.label.name, i)) for i in range(ctx.attr.count)]
            [ctx.actions.write(file, "") for file in files]
            return [DefaultInfo(files = depset(files)), platform_common.TemplateVariableInfo({{"A": "1"}})]
        give = rule(_give, attrs = {{"count": attr.int()}})
    """
    build = """
        load(":a.bzl", "change", "give")
        give(name = "few", count = 1)
        give(name = "many", count = 100)
        change(name = "c", flags = ["a"], deps = [":few"], many = ":many", outs = ["o"])
    """
    error = workspace.write({"a.bzl": rules, "BUILD": build}).fails(":c")
    assert "a.bzl:2:" in error and "frozen" in error


def test_a_set_changes_in_place_and_is_frozen_with_its_file(workspace):
    head = """
def grown():
    s = set([1])
    alias = s
    s |= set([2, 3])
    s -= set([1])
    s.add(4)
    return alias, [bool(x) for x in (s, s - s)], "empty" if not s - s else "full"
FROZEN = set([1])
"""
    assert values(workspace, "grown()", head=head) == ['(set([2, 3, 4]), [True, False], "empty")']
    assert "frozen" in workspace.write({"BUILD": 'load(":a.bzl", "FROZEN")\nFROZEN.add(2)'}).fails()


def test_existing_rules_is_a_view_of_the_rules_before_it(workspace):
    macro = """
        def m():
            print(bool(native.existing_rules()))
            native.filegroup(name = "a", tags = ["t"])
            before = native.existing_rules()
            native.filegroup(name = "b")
            print([n for n in before], "b" in before, len(before), before["a"]["tags"], before.get("b"))
            print(dict(native.existing_rules()).keys(), [r["kind"] for r in before.values()])
    """
    workspace.write({"m.bzl": macro, "BUILD": 'load(":m.bzl", "m")\nm()'})
    assert workspace.build().printed == ["False", '["a"] False 1 ("t",) None', '["a", "b"] ["filegroup"]']
