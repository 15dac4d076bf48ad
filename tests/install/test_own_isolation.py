"""What tests/isolation.py keeps a run of the tests from. Each command aims only at what this test made."""

import os
import signal
import subprocess
import sys

import isolation
import pytest
from harness import processes_with, wait_until

AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]


@pytest.fixture
def start(tmp_path):
    """Starts a script in isolation, on a machine whose user has one toolchain."""
    (tmp_path / "pybuild/toolchains" / ("a" * 64)).mkdir(parents=True)
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "OUTSIDE": str(tmp_path)}
    del env[isolation.VARIABLE]
    program = (
        "import isolation, sys; isolation._GRACE_SECONDS = 0.2; sys.exit(isolation.run(sys.argv[1:], []))"
    )

    def start(script, prefix=()):
        command = [*prefix, sys.executable, "-c", program, "sh", "-c", script]
        folder = os.path.dirname(isolation.__file__)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes)

    return start


@pytest.mark.parametrize("prefix", [[], AS_A_USER])
def test_only_its_own_folders_can_be_written(start, tmp_path, prefix):
    script = f"""
        touch "$OUTSIDE/new" "${isolation.VARIABLE}/toolchains/{"a" * 64}/new" "${isolation.VARIABLE}/new"
        test $$ = 2 && mktemp
    """
    process = start(script, prefix)
    said = process.communicate()[0]
    assert said.count("Read-only file system") == 2
    assert [path.parent.name for path in tmp_path.rglob("new")] == ["pybuild-tests"]
    left = said.partition("ERROR: the tests left a file: ")[2].split()[0]
    assert process.returncode == 1 and left.startswith("/tmp/tmp.") and not os.path.exists(left)


def test_a_process_that_is_left_is_named_and_ended(start):
    process = start(f"setsid sleep 20.{os.getpid()} &")
    assert f"the tests left a process: sleep 20.{os.getpid()}" in process.communicate()[0]
    assert process.returncode == 1 and not processes_with("sleep", f"20.{os.getpid()}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_all_ends_with_the_run(start, tmp_path, number):
    seconds = f"21.{os.getpid()}"
    with start(f"setsid sleep {seconds} & sleep {seconds}") as process:
        wait_until(lambda: len(processes_with("sleep", seconds)) == 2)
        process.send_signal(number)
        wait_until(lambda: not processes_with("sleep", seconds), 10)
    with start("true") as process:
        assert process.wait() == 0
    assert not list((tmp_path / "pybuild-tests/runs").iterdir())
