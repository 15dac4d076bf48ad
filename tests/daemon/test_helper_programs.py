"""The runner of helper programs, and that nothing else starts one."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import CHECKOUT, processes_with, wait_until

from pybuild import programs

MARKER = f"41.{os.getpid()}"
# A child, a grandchild whose parent has gone, one in a session of its own, and one that ignores SIGTERM.
BROOD = f"sleep {MARKER} & (sleep {MARKER} &); setsid sleep {MARKER} & trap '' TERM; sleep {MARKER}"


def sleepers():
    return processes_with("sleep", MARKER)


def test_input_output_folder_and_variables(tmp_path):
    script = "cat; pwd; echo $WORD; echo one >/dev/stderr; echo two >/dev/stderr; exit 3"
    given = os.urandom(300_000)
    done = programs.run(["sh", "-c", script], cwd=tmp_path, env={"WORD": "a $b"}, input=given)
    assert done == (3, given + f"{tmp_path}\na $b\n".encode(), b"one\ntwo\n")


def test_output_is_streamed_while_it_runs(tmp_path):
    script = "echo one; until [ -e heard ]; do sleep 0.01; done; echo two >&2"
    heard = tmp_path / "heard"
    done = programs.run(["sh", "-c", script], cwd=tmp_path, merge_stderr=True, on_output=heard.write_bytes)
    assert (done, heard.read_bytes()) == ((0, b"one\ntwo\n", b""), b"two\n")


def test_output_through_a_filter_is_whole():
    assert programs.run(["bash", "-c", "exec > >(sleep 0.1; cat); echo late"]).stdout == b"late\n"


@pytest.mark.parametrize(
    ("argv", "options", "named"),
    [(["no-such"], {}, "no-such"), (["true"], {"cwd": "/no/such"}, "/no/such"), (["a\0"], {}, "null byte")],
)
def test_what_cannot_start_is_named(argv, options, named):
    with pytest.raises(OSError, match=named):
        programs.run(argv, **options)


def test_a_keeper_serves_again_and_its_death_is_survived():
    def keeper():
        return int(programs.run(["sh", "-c", "echo $PPID"]).stdout)

    assert keeper() == keeper()
    assert programs.run(["ls", "/proc/self/fd"]).stdout.split() == [b"0", b"1", b"2", b"3"]
    assert programs.run(["sh", "-c", f"setsid sleep {MARKER} & kill -9 $PPID; sleep {MARKER}"]).code == -9
    assert sleepers() == []
    assert programs.run(["true"]).code == 0


def test_a_timeout_ends_every_descendant():
    assert programs.run(["sh", "-c", f"echo begun; {BROOD}"], timeout=1) == (None, b"begun\n", b"")
    assert sleepers() == []


def test_the_death_of_a_programs_keeper_ends_every_descendant():
    script = f"setsid sleep {MARKER} & sleep 0.1; kill -9 $PPID; sleep {MARKER}"
    assert (programs.run(["sh", "-c", script]).code, sleepers()) == (-9, [])


def test_a_program_may_tidy_up_when_it_is_stopped(tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    script = "trap 'rm lock; exit' TERM; touch lock; echo; while :; do sleep 0.01; done"
    with pytest.raises(KeyboardInterrupt):
        programs.run(["sh", "-c", script], cwd=tmp_path, on_output=stop)
    assert not (tmp_path / "lock").exists()


def test_a_server_outlives_only_a_program_that_exits_by_itself():
    assert programs.run(["sh", "-c", f"sleep {MARKER} & kill -9 $$"]).code == -9
    assert sleepers() == []
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(programs.run, ["sh", "-c", f"sleep {MARKER} & echo $!"]).result()
    assert sleepers() == [int(done.stdout)]
    os.kill(int(done.stdout), signal.SIGKILL)
    wait_until(lambda: not sleepers())


@pytest.mark.parametrize("flags", [[], ["--nodaemon"]])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_of_a_status_command_outlives_pybuild(resident, flags, number):
    server = None if flags else int(resident.process("info", "server_pid").out)
    # Else a client whose server is killed would run the command again.
    once = f"[ -e ran ] && exit; touch ran; {BROOD}"
    command = resident.command("build", "//:a", f"--workspace_status_command={once}", *flags)
    with subprocess.Popen(command, cwd=resident.root, env=resident.env, stderr=subprocess.PIPE) as client:
        wait_until(lambda: len(sleepers()) == 4)
        if server and number == signal.SIGKILL:
            resident.kill_resident_process(server)
        else:
            client.send_signal(number)
        said = client.communicate(timeout=30)[1]
    if number == signal.SIGINT:
        assert (said.strip(), client.returncode, sleepers()) == (b"ERROR: interrupted", 8, [])
    wait_until(lambda: not sleepers(), seconds=10)


def test_only_these_start_a_process_without_subprocess():
    """`lint-imports` says who may import that."""
    starts = re.compile(r"\bos\.(system|popen|fork|posix_spawn|spawn|exec)\w*\(|\bmultiprocessing\b")
    package = CHECKOUT / "pybuild"
    found = {str(p.relative_to(package)) for p in package.rglob("*.py") if starts.search(p.read_text())}
    # `run`, the resident process, the runner, and the small processes that serve many commands.
    # A quick answer forks, but starts no program.
    allowed = ("__main__.py", "daemon/client.py", "system/keeper.py", "sandbox/", "host/", "quick/answer.py")
    assert "system/keeper.py" in found and [path for path in found if not path.startswith(allowed)] == []
