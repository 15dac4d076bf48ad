"""The `shortcut` of an action, in a rule that has nothing to do with C++."""

import pytest

FAST = ("//...", "--fast_recompile")
RULE = """
    def _joined(ctx):
        source = ctx.file.src
        out, depfile = ctx.actions.declare_file("out"), ctx.actions.declare_file("out.d")
        ctx.actions.run_shell(
            command = 'cat "$(head -1 $1)" $1 >$2; echo "out: $(head -1 $1)" >$3',
            arguments = [source.path, out.path, depfile.path],
            inputs = [source],
            outputs = [out, depfile],
            depfile_inputs = ctx.files.parts,
            **({"depfile": depfile, "shortcut": ["bash", ctx.file.tool], "shortcut_source": source} | %s)
        )
        return DefaultInfo(files = depset([out]))

    joined = rule(_joined, attrs = {
        "src": attr.label(allow_single_file = True),
        "tool": attr.label(allow_single_file = True),
        "parts": attr.label_list(allow_files = True),
    })
"""
TOOL = """
    step=$1 source=$2 folder=$3 out=${*: -2:1} depfile=${*: -1}
    case $step in
      split) head -1 $source >$folder/prefix ;;
      prepare) cat "$(<$source.prefix)" >$folder/state; echo "state: $(<$source.prefix)" >$folder/state.d ;;
      finish) (cat $folder/state $source; echo quickly) >$out; cat $folder/state.d >$depfile ;;
    esac
"""
BUILD = """
    load(":rule.bzl", "joined")
    joined(name = "joined", src = "source", tool = "tool.sh", parts = ["a", "b"])
"""


def prepare(workspace, changes="{}"):
    files = {"rule.bzl": RULE % changes, "tool.sh": TOOL, "BUILD": BUILD}
    return workspace.write(files | {"a": "A\n", "b": "B\n", "source": "a\n"})


def test_it_is_taken_only_with_the_flag(workspace):
    prepare(workspace).build()
    workspace.write({"source": "a\n1\n"}).build()
    assert workspace.read("out") == "A\na\n1\n"
    workspace.write({"source": "a\n2\n"}).build(*FAST)
    assert workspace.read("out") == "A\na\n2\nquickly\n"
    assert workspace.write({"b": "edited\n"}).build(*FAST).ran == []
    workspace.write({"a": "edited\n", "source": "a\n3\n"}).build(*FAST)
    assert workspace.read("out") == "edited\na\n3\n"


def test_an_edited_tool_prepares_again(workspace):
    prepare(workspace).build()
    workspace.write({"source": "a\n1\n"}).build(*FAST)
    workspace.write({"source": "a\n2\n", "tool.sh": TOOL.replace("prepare) cat", "prepare) tr A Z <")})
    workspace.build(*FAST)
    assert workspace.read("out") == "Z\na\n2\nquickly\n"


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ('{"shortcut_source": None}', "needs a 'shortcut_source' and a 'depfile'"),
        ('{"depfile": None}', "needs a 'shortcut_source' and a 'depfile'"),
        ('{"shortcut": [out]}', "takes strings and source files, not out"),
    ],
)
def test_mistakes(workspace, changes, said):
    assert said in prepare(workspace, changes).fails()
