"""How a command is started and ended, in every kind of runner."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def test_log_exit_code_and_signal(site):
    result = site.run("echo a; echo b >&2; echo c >/dev/stdout; echo d >/dev/stderr; exit 3")
    assert (result.exit_code, result.log, result.timed_out) == (3, b"a\nb\nc\nd\n", False)
    assert site.run("kill -TERM $$").exit_code == -signal.SIGTERM


def test_nothing_is_inherited_from_pybuild(site, monkeypatch):
    monkeypatch.setenv("LANG_SECRET", "1")
    umask, handler = os.umask(0o077), signal.signal(signal.SIGHUP, signal.SIG_IGN)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    try:
        assert site.says("umask; cat; readlink /proc/self/fd/0") == "0022\n/dev/null\n"
    finally:
        os.umask(umask)
        signal.signal(signal.SIGHUP, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    names = {line.split("=")[0] for line in site.says(("env",)).splitlines()}
    assert names == {"PATH", "O"} | ({"TMPDIR"} if site.kind == "plain" else set())
    masks = site.says(("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")).split()[1::2]
    # The C library keeps signals 32 and 33 for itself.
    assert [int(mask, 16) & 0x7FFFFFFF for mask in masks] == [0, 0]
    assert site.says(("ls", "/proc/self/fd")).split() == ["0", "1", "2", "3"]
    terminal = site.says(("cat", "/proc/self/stat")).split()[6]
    assert terminal == "0"


def test_program_is_found_from_cwd_and_path(site):
    tool = site.source("pkg/bin/my tool", 'echo "no #! line: $1"', executable=True)
    assert site.says(("bin/my tool", "a b"), tool, cwd="pkg") == "no #! line: a b\n"
    assert site.says(("my tool", "c"), tool, env={"PATH": "/nowhere:pkg/bin"}) == "no #! line: c\n"


def test_program_that_cannot_start(site):
    inputs = site.source("pkg/text", "") | site.source("pkg/script", "#!/no/shell\n", executable=True)
    inputs |= site.source("pkg/foreign", "\x7fELF\0\0", executable=True)
    for argv, reason in [
        (("nothing",), "not found in PATH=/usr/bin:/bin"),
        (("pkg/nothing",), "No such file or directory"),
        (("pkg/text",), "Permission denied"),
        (("pkg/script",), "its interpreter or dynamic loader is missing"),
        (("pkg/foreign",), "Exec format error"),
        (("true", "x" * 4_000_000), "Argument list too long"),
        (("true", "a\0b"), "embedded null byte"),
    ]:
        result = site.run(argv, inputs)
        assert (result.exit_code, result.log.decode()) == (127, f"pybuild: cannot run {argv[0]}: {reason}\n")


def test_long_log_keeps_head_and_tail(isolated):
    log = isolated.run("echo first; head -c 100000000 /dev/zero; echo last").log
    assert 15 << 20 < len(log) <= 16 << 20
    assert log.startswith(b"first\n") and log.endswith(b"last\n")
    left_out = int(log.split(b"pybuild: ")[1].split()[0])
    assert left_out + log.count(0) == 100_000_000
    assert isolated.run("head -c 12000000 /dev/zero").log == bytes(12_000_000)


def test_no_process_outlives_its_action(site):
    lock = site.lock()
    script = f"{lock.take}; sleep 100 & (setsid sh -c 'sleep 100 & sleep 100' &); echo done"
    assert site.says(script, devices=lock.devices) == "done\n"
    assert not lock.is_held()


def test_timeout_ends_everything(site):
    lock = site.lock()
    script = f"{lock.take}; trap '' TERM; echo x >$O/x; echo begun; setsid sleep 100 & sleep 100"
    result = site.run(script, files=["x"], devices=lock.devices, timeout=0.7)
    assert (result.timed_out, result.exit_code, result.log) == (True, -signal.SIGKILL, b"begun\n")
    assert len(result.outputs) == 1 and result.seconds >= 0.7
    assert not lock.is_held()


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_cancel_ends_all_running_actions(site, how):
    lock = site.lock()
    script = f"{lock.take}; touch $O/begun$N; setsid sleep 100 & sleep 100"
    runs = [site.start(script, files=["x" + n], env={"N": n}, devices=lock.devices) for n in "12"]
    site.wait_until(lambda: len(list(site.root.rglob("begun?"))) == 2)
    getattr(site.runner, how)()
    assert [run.result(30).exit_code for run in runs] == [-signal.SIGKILL] * 2
    assert not lock.is_held()
    assert site.run("true").exit_code == (0 if how == "cancel" else -signal.SIGKILL)


def test_everything_dies_with_pybuild_and_its_scratch_is_cleared(site):
    lock = site.lock()
    program = f"""
from pybuild.sandbox.in_place_runner import InPlaceRunner
from pybuild.sandbox.runner import SandboxRunner
from pybuild.spawn import HostAccess, Spawn
root, scratch = {str(site.exec_root)!r}, {str(site.scratch)!r}
runner = InPlaceRunner(root) if {site.kind == "local"} else SandboxRunner(scratch, root, (), str)
runner.run({site.spawn(f"{lock.take}; setsid sleep 100 & sleep 100", devices=lock.devices)!r})
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=REPOSITORY, stderr=subprocess.PIPE) as pybuild:
        site.wait_until(lock.is_held)
        abandoned = list(site.scratch.glob("*"))
        pybuild.kill()
        # Workers hold this pipe too, so its end is theirs.
        assert pybuild.stderr.read() == b""
    assert not lock.is_held()
    site.says("true")
    assert len(abandoned) == (site.kind != "local")
    assert not any(folder.exists() for folder in abandoned)


def test_dead_worker_is_replaced(site):
    inputs, lock = site.source("pkg/a", "a"), site.lock()
    site.says("true", inputs)
    worker_pool = site.runner._workers if site.kind == "local" else site.runner._pools[""]
    worker_pool._idle[0].process.kill()
    assert site.says("cat pkg/a", inputs) == "a"
    run = site.start(f"{lock.take}; sleep 0.5; cat pkg/a", inputs, devices=lock.devices)
    site.wait_until(lock.is_held)
    next(iter(worker_pool._busy)).process.kill()
    assert run.result(30).log == b"a"


def test_action_that_kills_its_supervisor(site):
    lock = site.lock()
    result = site.run(f"{lock.take}; sleep 100 & kill -9 $PPID; sleep 0.2", devices=lock.devices)
    assert result.exit_code == (0 if site.kind == "namespaces" else -signal.SIGKILL)
    assert not lock.is_held()
    assert site.says("echo well") == "well\n"
