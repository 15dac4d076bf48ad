"""td_library, gentbl_filegroup and gentbl_cc_library, with the real generators."""

import pytest

LOAD = 'load("@pybuild//rules:defs.bzl", "gentbl_cc_library", "gentbl_filegroup", "td_library")\n'


def records(name, source, attributes='deps = ["//td"]'):
    return (
        f'gentbl_filegroup(name = "{name}", tblgen = "@llvm//:llvm-tblgen", td_file = "{source}", '
        f'tbl_outs = {{"{name}.txt": ["--print-records"]}}, {attributes})\n'
    )


@pytest.mark.parametrize(("folder", "exact"), [("plain", True), ("a b#c", False)])
def test_an_edit_reruns_its_includers(workspace, folder, exact):
    workspace.write(
        {
            "td/BUILD": LOAD
            + f'td_library(name = "td", srcs = glob(["**/*.td"]), includes = ["{folder}"], '
            + 'visibility = ["//visibility:public"])',
            f"td/{folder}/outer.td": 'include "inner.td"\n',
            f"td/{folder}/inner.td": "def Inner;\n",
            f"td/{folder}/other.td": "def Other;\n",
            "BUILD": LOAD + records("a", "a.td") + records("b", "b.td"),
            "a.td": 'include "outer.td"\n',
            "b.td": 'include "other.td"\n',
        }
    ).build()
    workspace.write({f"td/{folder}/inner.td": "def Edited;\n"})
    assert workspace.build().ran == (["//:a"] if exact else ["//:a", "//:b"])
    assert "def Edited" in workspace.read("a.txt")


def test_where_include_looks(workspace):
    workspace.write(
        {
            "p/BUILD": LOAD
            + 'genrule(name = "made", outs = ["gen/made.td"], cmd = "echo def Made\\\\; > $@")\n'
            + records(
                "all",
                "src/all.td",
                'td_srcs = ["src/beside.td", "src/rooted.td", ":made"], includes = ["/p/gen"], '
                'deps = ["@llvm//:td_files"], test = True',
            ),
            "p/src/all.td": """
                include "beside.td"
                include "p/src/rooted.td"
                include "made.td"
                include "llvm/Option/OptParser.td"
            """,
            "p/src/beside.td": "def Beside;\n",
            "p/src/rooted.td": "def Rooted;\r\n",
        }
    )
    assert "//p:all_test" in workspace.test().ran
    assert all(f"def {name}" in workspace.read("p/all.txt") for name in ("Beside", "Rooted", "Made", "INPUT"))


def test_includes_may_climb_above_the_repository(workspace):
    workspace.write(
        {
            "MODULE.bazel": 'bazel_dep(name = "o")\nlocal_path_override(module_name = "o", path = "o")',
            "o/MODULE.bazel": 'module(name = "o")',
            "o/BUILD": LOAD
            + 'td_library(name = "o", includes = ["../.."], visibility = ["//visibility:public"])',
            "BUILD": LOAD
            + 'td_library(name = "td", srcs = ["p/base.td"], includes = [".."], deps = ["@o"])\n'
            + records("a", "a.td", 'deps = [":td"]'),
            "p/base.td": "def Base;\n",
            "a.td": 'include "p/base.td"\n',
        }
    )
    said = workspace.build("//:a").err
    assert "'..' has no effect: it leads out of the workspace" in said and "'../..'" not in said
    assert "def Base" in workspace.read("a.txt")


def test_a_library_of_generated_headers(workspace):
    workspace.write(
        {
            "BUILD": LOAD
            + """
gentbl_cc_library(
    name = "options",
    tblgen = "@llvm//:llvm-tblgen",
    td_file = "Options.td",
    tbl_outs = [(["-gen-opt-parser-defs"], "include/tool/Options.inc")],
    strip_include_prefix = "include",
    deps = ["@llvm//:td_files"],
)

cc_binary(name = "tool", srcs = ["tool.c"], deps = [":options"])
""",
            "Options.td": 'include "llvm/Option/OptParser.td"\ndef fast : Flag<["-"], "fast">;\n',
            "tool.c": """
                #define OPTION(prefixes, name, id, ...) id##_option,
                enum {
                #include <tool/Options.inc>
                };
                int main(void) { return fast_option; }
            """,
        }
    )
    workspace.pybuild("run", "//:tool", code=2)
    with (workspace.root / "Options.td").open("a") as file:
        file.write("// Only a comment.\n")
    assert workspace.build().ran == ["//:options_filegroup"]


def test_an_undeclared_include_is_named(workspace):
    workspace.write({"BUILD": LOAD + records("a", "a.td", ""), "a.td": 'include "b.td"\n', "b.td": ""})
    assert "b.td" in workspace.fails()


@pytest.mark.parametrize("outs", ['{"a.inc": "-gen-x"}', '[("-gen-x", "a.inc")]', '["a.inc"]', "{}"])
def test_a_malformed_tbl_outs(workspace, outs):
    workspace.write({"BUILD": LOAD + f'gentbl_cc_library("g", "@llvm//:llvm-tblgen", "a.td", {outs})'})
    assert "tbl_outs of `g`" in workspace.fails()
