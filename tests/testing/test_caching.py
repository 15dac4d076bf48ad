"""A pass is reused, and nothing else is."""

import shutil

import pytest

NO_SANDBOX = 'tags = ["no-sandbox"]'


@pytest.mark.parametrize("restart", [False, True])
def test_the_first_pass_is_reused_and_a_failure_never(workspace, scripts, statuses, testlogs, restart):
    scripts(t=("cat answer; grep -q right answer", 'data = ["answer"]'))
    for answer, status in [
        ("right", "PASSED"),
        ("right", "(cached) PASSED"),
        ("wrong", "FAILED"),
        ("wrong", "FAILED"),
        ("right", "(cached) PASSED"),
    ]:
        workspace.write({"answer": answer})
        result = workspace.test(code=3 * (status == "FAILED"))
        assert statuses(result) == {"//:t": status}
        assert result.ran == ([] if "cached" in status else ["//:t"])
        assert (testlogs / "t/test.log").read_text() == answer
        assert ("<failure" in (testlogs / "t/test.xml").read_text()) == (answer == "wrong")
        if restart:
            workspace.restart()


@pytest.mark.parametrize("flag", ["--test_arg=1", "--test_env=A=1", "--test_filter=a", "--test_timeout=7"])
def test_what_a_test_can_see_is_in_its_key(workspace, scripts, flag):
    scripts(t="true")
    assert [workspace.test("//:t", *f).ran for f in ([], [flag], [flag], [])] == [["//:t"], ["//:t"], [], []]


def test_an_inherited_variable_is_in_the_key(workspace, scripts):
    scripts(t=("[[ $A = 1 ]]", 'env_inherit = ["A"]'))
    workspace.test(env={"A": "1"})
    workspace.test(env={"A": "2"}, code=3)
    assert workspace.test(env={"A": "1", "OTHER": "1"}).ran == []


def test_asking_for_a_fresh_run(workspace, scripts):
    scripts(t="true", outside=("true", 'tags = ["external"]'))
    workspace.test()
    assert workspace.test().ran == ["//:outside"]
    for _ in range(2):
        assert workspace.test("//...", "--nocache_test_results").ran == ["//:outside", "//:t"]


def test_a_pass_on_a_retry_is_flaky(workspace, scripts, statuses, testlogs, fails_at_first):
    scripts(t=(fails_at_first(2), f"flaky = True, {NO_SANDBOX}"))
    result = workspace.test()
    assert "FLAKY, failed in 2 out of 3" in result.err
    assert (testlogs / "t/test_attempts/attempt_2.log").read_text() == "attempt 2\n"
    assert (testlogs / "t/test.log").read_text() == "attempt 3\n"
    assert statuses(workspace.test()) == {"//:t": "PASSED"}
    assert not (testlogs / "t/test_attempts").exists()


def test_flaky_test_attempts(workspace, scripts, statuses, fails_at_first):
    scripts(t=(fails_at_first(4), NO_SANDBOX))
    workspace.test(code=3)
    assert "FAILED in 2 out of 2" in workspace.test("//:t", "--flaky_test_attempts=2", code=3).err
    assert statuses(workspace.test("//:t", "--flaky_test_attempts=2")) == {"//:t": "FLAKY"}


def test_another_checkout_gets_the_result_and_its_files(workspace, make_workspace, scripts, statuses):
    scripts(t=("echo log; echo plot > $TEST_UNDECLARED_OUTPUTS_DIR/plot", 'tags = ["resources:gpu:1"]'))
    other = make_workspace("other")
    shutil.copytree(workspace.root, other.root, dirs_exist_ok=True)
    workspace.test()
    assert statuses(other.test()) == {"//:t": "(cached) PASSED"}
    assert (other.root / "pybuild-testlogs/t/test.log").read_text() == "log\n"
    assert (other.root / "pybuild-testlogs/t/test.outputs/plot").read_text() == "plot\n"
