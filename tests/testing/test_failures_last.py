"""Once a test has failed with given inputs, no earlier pass for those inputs is served."""

import threading

import pytest
from harness import wait_until


@pytest.fixture
def broken(workspace, tmp_path):
    """A test that has a cached pass, and that now fails for a reason outside its inputs."""
    script = f"#!/bin/sh\n[ ! -e {tmp_path}/broken ]\n"
    build = 'sh_test(name = "t", srcs = ["t.sh"], data = ["data"], tags = ["no-sandbox"])'
    workspace.write({"BUILD": build, "t.sh": script, "data": "one"}).test()
    (tmp_path / "broken").touch()
    return tmp_path / "broken"


@pytest.mark.parametrize("flag", ["--nocache_test_results", "--runs_per_test=2"])
@pytest.mark.parametrize("between", ["nothing", "clean", "expunge", "restart", "edit and undo"])
def test_an_earlier_pass_is_not_served(workspace, broken, flag, between):
    workspace.test("//...", flag, code=3)
    if between == "edit and undo":
        workspace.write({"data": "two"}).test(code=3)
        workspace.write({"data": "one"})
    elif between == "restart":
        workspace.restart()
    elif between != "nothing":
        workspace.pybuild("clean", f"--expunge={between == 'expunge'}")
    assert workspace.test(code=3).ran == ["//:t"]


def test_another_checkout_on_this_machine_knows_of_the_failure(workspace, make_workspace, broken):
    workspace.test("//...", "--nocache_test_results", code=3)
    files = {name: (workspace.root / name).read_text() for name in ("BUILD", "t.sh", "data")}
    assert make_workspace("other").write(files).test(code=3).ran == ["//:t"]


def test_a_later_pass_is_cached_again(workspace, broken):
    workspace.test("//...", "--nocache_test_results", code=3)
    broken.unlink()
    assert workspace.test().ran == ["//:t"]
    workspace.pybuild("clean")
    assert workspace.test().ran == []


def test_a_failure_with_other_arguments_leaves_the_pass(workspace, broken):
    workspace.test("//...", "--test_arg=other", code=3)
    assert workspace.test().ran == []


@pytest.mark.parametrize("command", [("test", ":t"), ("build", ":report")])
def test_a_resident_process_hears_of_a_failure_in_another_checkout(
    workspace, make_workspace, broken, command
):
    build = (workspace.root / "BUILD").read_text()
    build += '\nload("@pybuild//rules:defs.bzl", "test_report")\ntest_report(name = "report", tests = [":t"])'
    assert workspace.write({"BUILD": build}).pybuild(*command).ran == []
    files = {name: (workspace.root / name).read_text() for name in ("BUILD", "t.sh", "data")}
    make_workspace("other").write(files).test(":t", "--nocache_test_results", code=3)
    assert workspace.pybuild(*command, code=3 * (command[0] == "test")).ran == ["//:t"]


def test_a_failure_counts_although_its_retry_is_interrupted(workspace, scripts, tmp_path):
    script = f"cd {tmp_path}; [ -e broken ] || exit 0; mkdir failed && exit 1; touch retried; exec sleep 60"
    scripts(t=(script, 'tags = ["no-sandbox"], flaky = True'))
    workspace.test()
    (tmp_path / "broken").touch()

    def interrupt():
        wait_until((tmp_path / "retried").exists)
        workspace.interrupted.set()

    threading.Thread(target=interrupt).start()
    workspace.test("//...", "--nocache_test_results", code=8)
    (tmp_path / "broken").unlink()
    assert workspace.test().ran == ["//:t"]
