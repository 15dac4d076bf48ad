"""How a test is started, watched and ended: Bazel's test encyclopedia."""

import signal
import subprocess
import threading

import pytest
from harness import processes_with, wait_until

from pybuild.errors import ExitCode


@pytest.mark.parametrize("strategy", ["sandboxed", "local"])
def test_the_variables(workspace, scripts, strategy):
    script = """
        set -eux
        [[ $USER == "$(id -un)" && $LOGNAME == "$USER" && $(umask) == 0022 && -z ${LANG-}${LC_ALL-} ]]
        rm "$(mktemp -p "$TMPDIR")"
        [[ -z $(ls -A "$TEST_TMPDIR")$(ls -A "$TEST_UNDECLARED_OUTPUTS_DIR") ]]
        # The C library keeps the signals from 32 on for itself.
        [[ $(grep -cE 'Sig(Ign|Blk):.*[08]0000000$' /proc/self/status) == 2 ]]
    """
    scripts(t=script, given=("[[ $USER$TMPDIR = me/var ]]", 'env = {"USER": "me", "TMPDIR": "/var"}'))
    workspace.test("//...", f"--spawn_strategy={strategy}", "--test_output=errors", env={"LANG": "C.UTF-8"})


def test_warnings_annotations_and_a_failure_of_the_infrastructure(workspace, scripts, testlogs):
    scripts(
        warns='echo careful >"$TEST_WARNINGS_OUTPUT_FILE"',
        notes='cd "$TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR"; echo two >b.part; echo one >a.part',
        broken='printf "driver\\nno device\\nmore\\n" >"$TEST_INFRASTRUCTURE_FAILURE_FILE"; exit 1',
    )
    for _ in range(2):
        said = workspace.test(code=3).err
        assert "WARNING: //:warns: careful" in said and "(infrastructure failure: driver: no device)" in said
    assert (testlogs / "notes/test.outputs_manifest/ANNOTATIONS").read_text() == "one\ntwo\n"


def test_sharding_can_be_disabled_and_a_long_timeout_is_named(workspace, scripts):
    scripts(t=("[[ -z $TEST_TOTAL_SHARDS ]]", "shard_count = 3"), fitting=("true", 'size = "small"'))
    result = workspace.test("//...", "--test_sharding_strategy=disabled", "--test_verbose_timeout_warnings")
    assert result.ran == ["//:fitting", "//:t"]
    assert result.err.count('give it timeout = "short"') == 1


# Each case has its own number, since they may run side by side and the search covers the machine.
@pytest.mark.parametrize(("strategy", "seconds"), [("sandboxed", "7002"), ("local", "7102")])
def test_a_timeout_is_sigterm_then_sigkill(workspace, scripts, statuses, testlogs, strategy, seconds):
    scripts(
        tidy="trap 'sleep 0.2; echo tidied; exit 0' TERM; sleep 7001 & wait",
        deaf=f"trap 'echo ignored' TERM; while :; do sleep {seconds} & wait; done",
    )
    flags = ("--test_timeout=1.5", "--local_termination_grace_seconds=2", f"--spawn_strategy={strategy}")
    assert statuses(workspace.test("//...", *flags, code=3)) == {"//:deaf": "TIMEOUT", "//:tidy": "TIMEOUT"}
    assert (testlogs / "tidy/test.log").read_text() == "tidied\n"
    assert (testlogs / "deaf/test.log").read_text() == "ignored\n"
    assert not processes_with("sleep", seconds)


def test_ctrl_c_is_sigterm_too_and_the_test_has_no_result(workspace, scripts):
    scripts(t="trap 'sleep 0.2; echo tidied; exit 0' TERM; sleep 7003 & wait")

    def interrupt():
        wait_until(lambda: processes_with("sleep", "7003"))
        workspace.interrupted.set()

    for _ in range(2):
        threading.Thread(target=interrupt).start()
        assert "tidied\n" in workspace.test(":t", "--test_output=streamed", code=ExitCode.INTERRUPTED).err
        assert not processes_with("sleep", "7003")


def test_streamed_output_comes_while_the_test_runs(workspace, scripts):
    scripts(t=("printf 'so far, \\xc3'; sleep 0.1; printf '\\xa9'; sleep 7004", "shard_count = 2"))
    command = workspace.command("test", ":t", "--test_output=streamed")
    with subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE) as process:
        seen = b""
        while "so far, é".encode() not in seen:
            chunk = process.stderr.read1()
            assert chunk, seen
            seen += chunk
        process.send_signal(signal.SIGINT)
    assert b"Test output for //:t:" in seen


def test_streamed_tests_take_turns_and_a_cached_log_is_shown(workspace, scripts, testlogs):
    scripts(**{name: f"echo {name}1; sleep 0.2; printf {name}2" for name in "ab"})
    for ran in (["//:a", "//:b"], []):
        result = workspace.test("//...", "--test_output=streamed", "-j4")
        assert result.ran == ran
        for name in "ab":
            assert result.err.count(f"Test output for //:{name}:\n{name}1\n{name}2\n====") == 1
    assert (testlogs / "a/test.log").read_text() == "a1\na2"


def test_streamed_output_needs_no_one_to_listen(workspace, scripts, testlogs):
    scripts(t="echo said")
    command = workspace.command("test", ":t", "--test_output=streamed")
    with open("/dev/full", "wb") as full:
        assert subprocess.run(command, cwd=workspace.root, env=workspace.env, stderr=full).returncode == 0
    assert (testlogs / "t/test.log").read_text() == "said\n"


def test_rlocation_fails_for_what_is_no_runfile(workspace, scripts, testlogs):
    script = """
        source "$RUNFILES_DIR/bazel_tools/tools/bash/runfiles/runfiles.bash"
        for name in _main/t.sh _main/forgotten nowhere/t.sh alone; do
            found=$(rlocation $name); echo "$? ${found##*/}"
        done
    """
    scripts(t=(script, 'deps = ["@bazel_tools//tools/bash/runfiles"]'))
    workspace.test()
    assert (testlogs / "t/test.log").read_text() == "0 t.sh\n1 \n1 \n1 \n"
