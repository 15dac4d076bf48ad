"""Statuses, exit codes, flags, and what a test sees."""

import re

import pytest

NEVER = 'target_compatible_with = ["@platforms//:incompatible"]'
BROKEN = 'genrule(name = "broken", outs = ["never"], cmd = "echo no such luck; exit 1")'


def test_each_way_to_end_has_its_status(workspace, scripts, statuses):
    scripts(ok="true", bad="exit 5", skip="exit 77", crash="kill -SEGV $$", never=("true", NEVER))
    result = workspace.test(code=3)
    assert statuses(result) == {
        "//:ok": "PASSED",
        "//:bad": "FAILED",
        "//:crash": "FAILED",
        "//:skip": "SKIPPED",
        "//:never": "SKIPPED",
    }
    assert "pybuild-testlogs/bad/test.log (exited with code 5)" in result.err
    assert "pybuild-testlogs/crash/test.log (killed by SIGSEGV)" in result.err
    *_, counts, last = result.err.splitlines()
    assert counts == "Executed 4 out of 5 tests: 1 passed, 2 skipped, 2 failed."
    assert "4 actions run, 0 reused" in last
    workspace.test("//:ok", "//:skip")


def test_a_timeout_keeps_the_log(workspace, scripts, statuses, testlogs):
    scripts(slow=("echo begun; sleep 60", 'size = "small"'), other="echo $TEST_TIMEOUT")
    result = workspace.test("//...", "--test_timeout=1,-1,-1,-1", code=3)
    assert statuses(result) == {"//:slow": "TIMEOUT", "//:other": "PASSED"}
    assert "timed out after 1s" in result.err
    assert (testlogs / "slow/test.log").read_text().startswith("begun\n")
    assert (testlogs / "other/test.log").read_text() == "300\n"


def test_no_tests_is_exit_code_4(workspace, scripts):
    scripts('genrule(name = "g", outs = ["o"], cmd = "touch $@")', hidden=("true", 'tags = ["manual"]'))
    result = workspace.test(code=4)
    assert "no test matches" in result.err
    assert result.ran == ["//:g"]


@pytest.mark.parametrize(
    "flag",
    ["--test_timeout=0", "--test_timeout=nan", "--test_timeout=1,2", "--runs_per_test=0", "--report=BUILD"],
)
def test_a_bad_flag_is_named(workspace, scripts, flag):
    scripts(t="true")
    assert flag.partition("=")[0] in workspace.test("//:t", flag, code=2).err


def test_a_test_that_cannot_be_built(workspace, scripts, statuses):
    scripts(
        BROKEN,
        ok="true",
        unbuilt=("true", 'data = ["never"]'),
        unanalyzed=("true", 'data = ["//nowhere"]'),
        sourceless=("true", 'data = ["missing.txt"]'),
    )
    assert statuses(workspace.test("//...", "-k", code=1)) == {
        "//:ok": "PASSED",
        "//:unbuilt": "FAILED TO BUILD",
        "//:unanalyzed": "FAILED TO BUILD",
        "//:sourceless": "FAILED TO BUILD",
    }
    assert statuses(workspace.test("//:ok", "//:unanalyzed", code=1)) == {"//:unanalyzed": "FAILED TO BUILD"}


def test_a_test_that_the_build_did_not_reach_has_no_status(workspace, scripts, statuses):
    scripts(BROKEN, slow="sleep 60", unbuilt=("true", 'data = ["never"]'))
    result = workspace.test("//...", "-j2", code=1)
    assert statuses(result) == {"//:slow": "NO STATUS", "//:unbuilt": "FAILED TO BUILD"}


def test_the_environment_is_bazels(workspace, scripts, testlogs):
    script = """
        set -eu
        [[ $PWD = $TEST_SRCDIR/$TEST_WORKSPACE && $RUNFILES_DIR = $TEST_SRCDIR && $HOME = $TEST_TMPDIR ]]
        [[ -z $(ls -A "$TEST_TMPDIR") && -z ${AMBIENT-} && ! -e p/undeclared.txt ]]
        mkdir "$TEST_TMPDIR/locked"; touch "$TEST_TMPDIR/locked/f"; chmod 0 "$TEST_TMPDIR/locked"
        cat p/data.txt
        printf '<%s>' "$@" $TEST_TARGET $TEST_SIZE $TEST_TIMEOUT
        printf '<%s>' $OWN $GIVEN $TAKEN $INHERITED $TESTBRIDGE_TEST_ONLY
    """
    attributes = """data = ["data.txt"], args = ["$(rootpath data.txt)"], size = "large",
        env = {"OWN": "own"}, env_inherit = ["INHERITED"]"""
    scripts(package="p", t=(script, attributes))
    workspace.write({"p/data.txt": "data\n", "p/undeclared.txt": ""})
    flags = ["--test_arg=a b; $(c)", "--test_arg", "-x", "--test_env=GIVEN=1", "--test_env=TAKEN"]
    workspace.test("//p:t", *flags, "--test_filter=F.f", env={"TAKEN": "2", "INHERITED": "3", "AMBIENT": "4"})
    assert (testlogs / "p/t/test.log").read_text() == (
        "data\n<p/data.txt><a b; $(c)><-x><//p:t><large><900><own><1><2><3><F.f>"
    )


def test_its_variables_do_not_disturb_the_setup(workspace, scripts, testlogs):
    scripts(
        t=('echo "$out $status"; [[ -d $TEST_TMPDIR ]]', 'env = {"PATH": "/none", "out": "o", "status": "s"}')
    )
    workspace.test()
    assert (testlogs / "t/test.log").read_text() == "o s\n"


def test_exiting_early_is_a_failure(workspace, scripts):
    scripts(t='touch "$TEST_PREMATURE_EXIT_FILE"')
    assert "exited before it had finished" in workspace.test("//:t", "--test_output=errors", code=3).err


@pytest.mark.parametrize(("mode", "shown"), [("summary", []), ("errors", ["bad"]), ("all", ["bad", "ok"])])
def test_which_logs_are_printed(workspace, scripts, mode, shown):
    scripts(ok="echo said ok", bad="echo said bad >&2; false")
    for _ in ("executed", "cached"):
        result = workspace.test("//...", f"--test_output={mode}", code=3)
        assert sorted(re.findall(r"said (\w+)", result.err)) == shown


def test_the_styles_of_summary(workspace, scripts, statuses):
    scripts(ok="true", bad="false")
    assert statuses(workspace.test("//...", "--test_summary=terse", code=3)) == {"//:bad": "FAILED"}
    assert "Executed" not in workspace.test("//...", "--test_summary=none", code=3).err


def test_metrics_are_shown_also_from_a_cache(workspace, make_workspace, scripts):
    scripts(t=r"printf '\xef\xbb\xbfaccuracy\t91.5 \r\nno tab\n\nworst error\t1e-3' > $TEST_METRICS_FILE")
    shown = "\n    accuracy     91.5\n    worst error  1e-3\nExecuted"
    assert shown in workspace.test().err
    workspace.pybuild("clean")
    again = workspace.test()
    assert shown in again.err
    assert again.ran == []


def test_shards(workspace, scripts, statuses, testlogs):
    script = """
        touch "$TEST_SHARD_STATUS_FILE"
        echo $TEST_SHARD_INDEX/$TEST_TOTAL_SHARDS
        ((TEST_SHARD_INDEX != 1))
    """
    scripts(t=(script, "shard_count = 3"), unaware=("true", "shard_count = 2"))
    assert "FAILED in 1 out of 3" in workspace.test("//:t", code=3).err
    assert [(testlogs / f"t/shard_{n}_of_3/test.log").read_text() for n in (1, 2, 3)] == [
        "0/3\n",
        "1/3\n",
        "2/3\n",
    ]
    again = workspace.test("//:t", code=3)
    assert (again.ran, statuses(again)) == (["//:t"], {"//:t": "FAILED"})
    assert "did not touch" in workspace.test("//:unaware", "--test_output=errors", code=3).err


def test_runs_per_test(workspace, scripts):
    scripts(t="((TEST_RUN_NUMBER != 2))")
    for _ in range(2):
        result = workspace.test("//:t", "--runs_per_test=3", code=3)
        assert len(result.ran) == 3
        assert "FAILED in 1 out of 3" in result.err
        assert "pybuild-testlogs/t/run_2_of_3/test.log" in result.err


def test_the_rc_file_gives_build_and_test_flags(workspace, scripts):
    scripts(t='[[ $X = 1 && $1 = "2" ]]')
    workspace.write({".pybuildrc": "build -c opt\ntest --test_env=X=1\ntest:two --test_arg=2\n"})
    assert "-opt/" in workspace.test("//:t", "--config=two").actions[0]["listedOutputs"][0]
