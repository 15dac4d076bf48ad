"""A newcomer's ordinary mistakes, each of which pybuild's own output must explain."""

import re

import pytest

RULE = """
def _copy(ctx):
    out = ctx.actions.declare_file("copy.txt")
    ctx.actions.run(executable = "cp", arguments = [ctx.file.src.path, out.path], inputs = [ctx.file.src], outputs = [out])
    return DefaultInfo(files = depset([out]))

copy = rule(implementation = _copy, attrs = {"src": attr.label(allow_single_file = True), "note": attr.string()})
"""  # noqa: E501
BUILD = """\
load(":copy.bzl", "copy")
load("@pybuild//rules:defs.bzl", "jit_input", "jit_test")
genrule(name = "made", outs = ["made.txt"], cmd = "echo > $@")
copy(
    name = "copy",
    src = ":made",
)
jit_test(name = "t", entry = "f", arguments = [jit_input("x", "f32", [1])], tags = ["manual"])
"""


def broken(workspace, old="", new=""):
    assert old in RULE + BUILD
    return workspace.write({"p/copy.bzl": RULE.replace(old, new), "p/BUILD": BUILD.replace(old, new)})


def test_it_builds_when_nothing_is_broken(workspace):
    assert broken(workspace).build().ran == ["//p:copy", "//p:made"]


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        ('name = "copy",', 'name = "copy"', "a comma may be missing"),
        ('"copy.txt"', 'f"{ctx.label.name}.txt"', "Starlark has no f-strings"),
        ("allow_single_file", "allow_files", "declare it with allow_single_file"),
        ('"cp"', "ctx.executable.src", "declare it with executable = True"),
        ("[ctx.file.src]", "ctx.files.note", "only attributes that hold labels have files"),
        ("[ctx.file.src]", "[ctx.attr.src]", "ctx.attr gives targets"),
        ("out.path", "out", "use file.path"),
        ("out.path", "out.short_path", "it must write {bin}/p/copy.txt"),
        ("echo > $@", "echo > made.txt", "it must write {bin}/p/made.txt"),
        ("src.path", "src.short_path", "the action has {bin}/p/made.txt"),
    ],
)
def test_the_hint_says_what_to_change(workspace, old, new, hint):
    said = re.sub(r"pybuild-out/[^/]+/bin", "{bin}", broken(workspace, old, new).fails())
    assert f"hint: {hint}" in said


@pytest.mark.parametrize(
    ("old", "new", "start"),
    [
        ("echo >", "echo $USER >", "ERROR: p/BUILD:3:1: in attribute 'cmd'"),
        ('"f32"', '"float"', "ERROR: p/BUILD:8:57: jit_input `x`: the type"),
        ("entry =", "entri =", "ERROR: p/BUILD:8:9: jit_test has no attribute 'entri'"),
    ],
)
def test_an_error_inside_a_built_in_rule_is_placed_at_its_use(workspace, old, new, start):
    message, excerpt, *rest = broken(workspace, old, new).fails().splitlines()
    assert message.startswith(start)
    assert new in excerpt
    assert any(", from @pybuild//rules/" in line for line in rest)


@pytest.mark.parametrize("flag", ["--jbos=3", "--jobs=many", "-j many", "--target=rocm -mcpu=gfx90a"])
def test_a_bad_flag_in_pybuildrc_has_its_line(workspace, flag):
    workspace.write({".pybuildrc": f"build -k\nbuild {flag}\n"})
    assert workspace.build(code=2).err.startswith("ERROR: .pybuildrc:2: ")


def test_pybuildrc_is_not_blamed_for_the_command_line(workspace):
    workspace.write({".pybuildrc": "build --jobs=2\n"})
    assert ".pybuildrc" not in workspace.build("//...", "--jobs=many", code=2).err


def test_a_misspelled_command_in_pybuildrc(workspace):
    said = workspace.write({".pybuildrc": "biuld -c opt\n"}).pybuild("info").err
    assert (
        ".pybuildrc:1: there is no command 'biuld', so this line is ignored (did you mean 'build'?)" in said
    )


def test_a_chip_for_a_target(workspace):
    assert "'rocm -mcpu=gfx90a'" in broken(workspace).build("//...", "--target=gfx90a", code=None).err
