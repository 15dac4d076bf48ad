"""What runs when, and what a failure does to the rest."""

import subprocess
from unittest import mock

import pytest

from pybuild.execution.graph import Graph
from pybuild.execution.host import Host
from pybuild.execution.local import LocalExecution
from pybuild.execution.strategies import Here


def rule(name, cmd="echo > $@", srcs=(), tags=()):
    files = f'srcs = {list(srcs)}, outs = ["{name}.out"]'
    return f'genrule(name = "{name}", {files}, cmd = "{cmd}", tags = {list(tags)})\n'


def meeting(tmp_path, own, other):
    """A command that ends only if the other runs at the same time."""
    wait = f"for i in $$(seq 200); do [ -e {tmp_path}/{other} ] && break; sleep 0.05; done"
    return f"touch {tmp_path}/{own}; {wait}; cp {tmp_path}/{other} $@"


def test_actions_run_in_parallel(workspace, tmp_path):
    pair = rule("a", meeting(tmp_path, "a", "b"), tags=["local"]) + rule(
        "b", meeting(tmp_path, "b", "a"), tags=["local"]
    )
    assert workspace.write({"BUILD": pair}).build("//...", "-j2").ran == ["//:a", "//:b"]


@pytest.mark.parametrize("tag", ["resources:gpu:1", "cpu:4"])
def test_actions_that_need_the_same_resource_never_overlap(workspace, tmp_path, tag):
    alone = f"mkdir {tmp_path}/held; sleep 0.1; rmdir {tmp_path}/held; echo > $@"
    workspace.write({"BUILD": "".join(rule(name, alone, tags=["local", tag]) for name in "abc")})
    assert len(workspace.build("//...", "-j4").ran) == 3


def test_the_longest_path_starts_first(workspace):
    chain = rule("x1") + rule("x2", srcs=[":x1"]) + rule("x3", srcs=[":x2"])
    workspace.write({"BUILD": rule("a") + rule("b") + chain + rule("z")})
    assert workspace.build("//...", "-j1").actions[0]["targetLabel"] == "//:x1"


@pytest.mark.parametrize(("surveying", "read_first"), [(False, 500), (True, 600)])
def test_commands_start_before_all_of_many_new_sources_are_read(workspace, surveying, read_first):
    sources = {f"s{number}": "." for number in range(600)}
    chain = rule("x1", "cat $(SRCS) > $@", list(sources)[:50]) + rule("x2", srcs=[":x1"])
    wide = rule("a", "cat $(SRCS) > $@", list(sources)[50:])
    workspace.write({**sources, "BUILD": wide + chain})
    order = mock.Mock()
    with (
        mock.patch.object(Graph, "read_source", autospec=True, side_effect=Graph.read_source) as reads,
        mock.patch.object(Here, "run", autospec=True, side_effect=Here.run) as runs,
        mock.patch.object(Host, "is_being_surveyed", return_value=surveying),
    ):
        order.attach_mock(reads, "read")
        order.attach_mock(runs, "run")
        assert workspace.build("//...", "-j1").actions[0]["targetLabel"] == "//:x1"
    assert [call[0] for call in order.mock_calls].index("run") == read_first
    assert (workspace.read("x1.out"), workspace.read("a.out")) == ("." * 50, "." * 550)


def test_a_failure_names_its_target_its_output_and_how_to_repeat_it(workspace):
    workspace.write({"in.txt": "the reason\n", "BUILD": "\n\n" + rule("a", "cat $<; exit 3", ["in.txt"])})
    lines = workspace.fails().splitlines()
    assert lines[:2] == [
        "ERROR: BUILD:2:1: //:a: Executing genrule //:a failed with exit code 3",
        "the reason",
    ]
    again = subprocess.run(
        lines[2].removeprefix("  to repeat it: "), shell=True, capture_output=True, text=True
    )
    assert (again.returncode, again.stdout) == (3, "the reason\n")


def test_a_failure_is_never_reused(workspace):
    workspace.write({"BUILD": rule("a", "echo > $@; false")})
    assert [workspace.build(code=1).ran for _ in range(2)] == [["//:a"]] * 2
    assert not workspace.output("a.out").exists()


def test_a_missing_output_is_a_failure(workspace):
    assert "did not create a.out" in workspace.write({"BUILD": rule("a", "true")}).fails()


def test_keep_going_builds_all_that_it_can(workspace):
    workspace.write({"BUILD": rule("a", "false") + rule("b", srcs=[":a"]) + rule("c"), "bad/BUILD": "oops("})
    assert workspace.build("//:all", "-j1", code=1).ran == ["//:a"]
    assert workspace.build("//...", "-k", code=1).ran == ["//:a", "//:c"]


WRITER = """
    def _writer(ctx):
        out = ctx.actions.declare_file(ctx.attr.out)
        ctx.actions.run_shell(command = "echo %s > %s" % (ctx.attr.text, out.path), outputs = [out])
        return DefaultInfo(files = depset([out]))
    writer = rule(_writer, attrs = {"out": attr.string(), "text": attr.string()})
"""


def writers(workspace, *pairs):
    calls = "".join(
        f'writer(name = "w{i}", out = "{out}", text = "{text}")\n' for i, (out, text) in enumerate(pairs)
    )
    return workspace.write({"rule.bzl": WRITER, "BUILD": 'load(":rule.bzl", "writer")\n' + calls})


def test_identical_actions_are_one(workspace):
    assert len(writers(workspace, ("x", "same"), ("x", "same")).build().ran) == 1
    assert workspace.build("//:w1").ran == workspace.build().ran == []


def test_two_ways_to_make_one_file_conflict_only_in_one_build(workspace):
    writers(workspace, ("x", "zero"), ("x", "one"))
    for name, text in (("w0", "zero\n"), ("w1", "one\n"), ("w0", "zero\n")):
        workspace.build(name)
        assert workspace.read("x") == text
    assert "both make x, in different ways" in workspace.fails()


def test_an_output_cannot_lie_inside_another(workspace):
    assert "and a file inside it" in writers(workspace, ("x", "a"), ("x/y", "b")).fails()


def test_a_long_chain_needs_no_recursion(workspace):
    build = '[filegroup(name = "t%d" % i, srcs = [":t%d" % (i + 1)]) for i in range(1500)]\n'
    workspace.write({"BUILD": build + rule("t1500") + rule("top", "cp $< $@", [":t0"])})
    assert workspace.build("//:top").ran == ["//:t1500", "//:top"]


def test_a_command_too_long_for_the_kernel_goes_in_a_script(workspace):
    build = 'genrule(name = "a", outs = ["a.txt"], cmd = "echo " + "x" * 300000 + " | wc -c > $@")'
    workspace.write({"BUILD": build}).build()
    assert workspace.read("a.txt") == "300001\n"


def test_a_dry_run_says_what_would_run_and_changes_nothing(workspace):
    workspace.write(
        {"in": "1", "BUILD": rule("a", "cp $< $@", ["in"]) + rule("b", "cp $< $@", [":a"]) + rule("c")}
    )
    workspace.build()
    result = workspace.write({"in": "2"}).build("//...", "--dry_run")
    assert result.err.splitlines()[:2] == [
        "would run: //:a: Executing genrule //:a",
        "may run: //:b: Executing genrule //:b",
    ]
    assert (result.ran, workspace.read("b.out")) == ([], "1")
    assert workspace.build().ran == ["//:a", "//:b"]


def test_check_determinism_names_the_outputs_that_differ(workspace):
    workspace.write({"BUILD": rule("steady") + rule("random", "head -c8 /dev/urandom > $@")}).build()
    message = workspace.fails("//...", "--check_determinism", "-k")
    assert "two runs differ in random.out" in message
    assert "steady.out" not in message


def test_sandbox_debug_keeps_the_failed_tree(workspace):
    workspace.write({"BUILD": rule("a", "echo evidence > clue; false")}).fails("//:a", "--sandbox_debug")
    assert [path.read_text() for path in workspace.home.rglob("clue")] == ["evidence\n"]


def test_an_interrupt_as_the_last_command_ends_is_no_success(workspace):
    run = LocalExecution.run

    def interrupted(*args):
        result = run(*args)
        workspace.interrupted.set()
        return result

    with mock.patch.object(LocalExecution, "run", interrupted):
        assert "interrupted" in workspace.write({"BUILD": rule("a")}).build(code=8).err
