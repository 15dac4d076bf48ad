"""What is one file on disk is one file to a command, and runfiles that meet do so openly."""

import pytest

RULES = """
    def _link(ctx):
        link = ctx.actions.declare_file(ctx.label.name)
        ctx.actions.symlink(output = link, target_file = ctx.files.to[0])
        return DefaultInfo(files = depset([link]))

    link = rule(_link, attrs = {"to": attr.label(allow_files = True)})

    def _wrapper(ctx):
        link = ctx.actions.declare_file(ctx.label.name)
        ctx.actions.symlink(output = link, target_file = ctx.files.to[0])
        return DefaultInfo(executable = link, runfiles = ctx.attr.to[DefaultInfo].default_runfiles)

    wrapper = rule(_wrapper, executable = True, attrs = {"to": attr.label(allow_files = True)})
    wrapper_test = rule(_wrapper, test = True, attrs = {"to": attr.label(allow_files = True)})

    def _placed(ctx):
        return DefaultInfo(runfiles = ctx.runfiles(symlinks = {ctx.attr.path: ctx.files.src[0]}))

    placed = rule(_placed, attrs = {"src": attr.label(allow_files = True), "path": attr.string()})
"""
LOAD = 'load(":rules.bzl", "link", "placed", "wrapper", "wrapper_test")\n'
COMPARE = """
genrule(
    name = "compare", srcs = ["{0}", "{1}"], outs = ["verdict"], tags = {2},
    cmd = "if [ $(location {0}) -ef $(location {1}) ]; then echo one; else echo two; fi > $@",
)
"""
STRATEGIES = pytest.mark.parametrize("tags", [[], ["no-sandbox"]])


@STRATEGIES
@pytest.mark.parametrize("pair", [("a.h", "first"), ("first", "second"), ("a.h", "chained")])
def test_a_rules_link_is_its_file(workspace, pair, tags):
    links = (
        '[link(name = n, to = to) for n, to in [("first", "a.h"), ("second", "a.h"), ("chained", "first")]]'
    )
    workspace.write({"rules.bzl": RULES, "a.h": "a", "BUILD": LOAD + links + COMPARE.format(*pair, tags)})
    workspace.build(":compare")
    assert workspace.read("verdict") == "one\n"
    assert workspace.write({"a.h": "edited"}).build(":compare").ran == ["//:compare"]
    assert workspace.read(pair[1]) == "edited"


@STRATEGIES
@pytest.mark.parametrize(("link", "to", "path"), [("b.h", "d/a.h", "b.h"), ("e", "d", "e/a.h")])
def test_a_linked_source_is_its_file_and_a_copy_is_not(workspace, tags, link, to, path):
    workspace.write({"d/a.h": "a", "BUILD": COMPARE.format("d/a.h", path, tags)})
    (workspace.root / link).symlink_to(to)
    workspace.build()
    assert workspace.read("verdict") == "one\n"
    (workspace.root / link).unlink()
    workspace.write({path: "a"}).build()
    assert workspace.read("verdict") == "two\n"
    (workspace.root / path).unlink()
    (workspace.root / path).hardlink_to(workspace.root / "d/a.h")
    workspace.build()
    assert workspace.read("verdict") == "one\n"


@STRATEGIES
def test_pragma_once_sees_one_header_under_two_paths(workspace, tags):
    build = f"""
        cc_library(name = "l", hdrs = ["include/l.h", "include/other.h"], strip_include_prefix = "include")
        cc_library(name = "both", srcs = ["both.c"], deps = [":l"], linkstatic = True, tags = {tags})
        cc_library(name = "one", srcs = ["one.c"], deps = [":l"], linkstatic = True, tags = {tags})
    """
    header = "#pragma once\nint %s = 1;\n"
    sources = {"p/both.c": '#include "l.h"\n#include "p/include/l.h"\n', "p/one.c": '#include "l.h"\n'}
    workspace.write({"p/BUILD": build, "p/include/l.h": header % "a", "p/include/other.h": "//", **sources})
    workspace.build()
    assert workspace.write({"p/include/other.h": "// edited"}).build().ran == []
    assert {"//p:both", "//p:one"} == set(workspace.write({"p/include/l.h": header % "b"}).build().ran)


def test_a_program_behind_a_link_finds_its_libraries(workspace):
    inner = """
        package(default_visibility = ["//visibility:public"])
        cc_library(name = "l", srcs = ["l.c"])
        cc_binary(name = "b", srcs = ["b.c"], deps = [":l"], linkstatic = False)
    """
    users = """
wrapper(name = "tool", to = "//inner:b")
wrapper_test(name = "t", to = "//inner:b")
genrule(name = "g", tools = [":tool"], outs = ["g.txt"], cmd = "$(location :tool) && touch $@")
"""
    sources = {
        "inner/l.c": "int f(void) { return 0; }",
        "inner/b.c": "int f(void); int main(void) { return f(); }",
    }
    workspace.write({"rules.bzl": RULES, "BUILD": LOAD + users, "inner/BUILD": inner, **sources})
    assert "//:g" in workspace.test(":all").ran
    assert workspace.pybuild("run", ":tool").code == 0


def test_a_program_may_stand_for_a_source_that_is_not_executable(workspace):
    workspace.write({"rules.bzl": RULES, "BUILD": LOAD + 'wrapper(name = "w", to = "s.sh")'})
    (workspace.root / "s.sh").write_text("#!/bin/sh\necho ran")
    assert workspace.pybuild("run", ":w").out == "ran\n"


def runfiles_workspace(workspace, data, more=""):
    build = f'{LOAD}{more}\nsh_test(name = "t", srcs = ["t.sh"], data = {data})'
    files = {"d/f": "source\n", "d/g": "beside\n", "other": "other\n", "equal": "source\n"}
    return workspace.write({"rules.bzl": RULES, "BUILD": build, "t.sh": "#!/bin/sh\ncat d/*", **files})


@pytest.mark.parametrize("inner", ["d/f", ":made"])
def test_a_folder_and_a_file_in_it_are_both_there(workspace, inner):
    made = 'genrule(name = "made", outs = ["d/made.txt"], cmd = "echo made > $@")'
    expected = "source\nbeside\n" + ("made\n" if inner == ":made" else "")
    result = runfiles_workspace(workspace, ["d", inner], made).test(":t", "--test_output=all")
    assert expected in result.err
    assert "WARNING" not in result.err
    assert workspace.pybuild("run", ":t").out == expected


@pytest.mark.parametrize("data", ["d/f", "d"])
@pytest.mark.parametrize("rival", ["other", "equal"])
def test_two_different_files_at_one_path_are_named_by_every_build(workspace, data, rival):
    runfiles_workspace(workspace, [data, ":p"], f'placed(name = "p", src = "{rival}", path = "d/f")')
    for restart in (False, False, True):
        if restart:
            workspace.restart()
        warned = "two different files want the runfiles path _main/d/f" in workspace.build(":t").err
        assert warned == (rival == "other")


def test_a_runfile_cannot_lie_inside_a_file(workspace):
    runfiles_workspace(workspace, ["d/f", ":p"], 'placed(name = "p", src = "other", path = "d/f/x")')
    assert "_main/d/f/x lies inside another, _main/d/f" in workspace.fails(":t")
