"""Other kinds of host, each made from a user namespace of the test's own."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

PRELUDE = """
import sys
from pybuild.errors import ExitCode, UserError
from pybuild.sandbox.runner import SandboxRunner
from pybuild.spawn import Input, Spawn
from pybuild.store.content import blob_of_file

root = sys.argv[1]
pool = SandboxRunner(f"{root}/scratch", f"{root}/exec", (), print)

def run(script, inputs={}):
    return pool.run(Spawn(("/bin/sh", "-ec", script), {}, inputs, output_files=("pybuild-out/x",)))
"""


def python_after(set_up, program, root, *options):
    shell = ["sh", "-ec", f'{set_up}; exec "$@"', "sh"]
    python = [sys.executable, "-c", PRELUDE + program, root]
    command = ["unshare", "--map-root-user", "--mount", *options, *shell, *python]
    return subprocess.check_output(command, cwd=HERE.parents[1], text=True).splitlines()


def test_namespaces_refused(tmp_path):
    program = """
from concurrent.futures import ThreadPoolExecutor
print([result.log for result in ThreadPoolExecutor().map(run, ["sleep 100 & echo ran"] * 3)])
pool.close()
"""
    warning, logs = python_after("echo 0 >/proc/sys/user/max_user_namespaces", program, tmp_path)
    assert warning.startswith("this system refuses user namespaces (unshare: the limit on namespaces")
    assert logs == str([b"ran\n"] * 3)


def test_proc_refused_as_in_a_container(tmp_path):
    lines = python_after("mount --bind /dev/null /proc/uptime", "print(run('echo ran').log)", tmp_path)
    assert "refuses user namespaces (mount: Operation not permitted)" in lines[0]
    assert lines[1:] == [str(b"ran\n")]


def test_proc_of_another_pid_namespace(tmp_path):
    """There a child's id may name another process. Here it names none, so a mistake harms nothing."""
    program = """
import subprocess
from pybuild.sandbox.in_place_runner import InPlaceRunner
print(run("echo mine >/tmp/f; ln -s /tmp/f pybuild-out/x").outputs["pybuild-out/x"].size)
print(run("ls -A /tmp").log)
pool.close()
local = InPlaceRunner(f"{root}/exec")
local.run(Spawn(("/bin/sh", "-c", "exec 9>held; flock 9; sleep 20 &"), {}, {}))
print(subprocess.call(["flock", "-n", f"{root}/exec/held", "true"]))
local.close()
"""
    # The outer namespace is the test's own too. It uses up the ids that the inner one will give.
    set_up = 'for _ in $(seq 200); do (:); done; set -- unshare --pid --fork "$@"'
    lines = python_after(set_up, program, tmp_path, "--pid", "--fork", "--mount-proc")
    assert lines == ["5", "b''", "0"]


def test_no_inotify_watches_left(tmp_path):
    program = "run('touch stray')\nprint(run('ls').log)"
    lines = python_after("echo 1 >/proc/sys/user/max_inotify_watches", program, tmp_path)
    assert lines == [str(b"pybuild-out\n")]


def test_full_disk(tmp_path):
    (tmp_path / "big").write_bytes(bytes(3_000_000))
    (tmp_path / "disk").mkdir()
    program = """
big = f"{root}/../big"
for arguments in [
    ("true", {"big": Input(blob_of_file(big), big)}),
    ("head -c 3000000 /dev/zero >pybuild-out/x || true",),
    ("head -c 3000000 /dev/zero >/tmp/t || { rm /tmp/t; false; }",),
]:
    try:
        run(*arguments)
    except UserError as error:
        print(error.exit_code.name, error.hint)
print(len(run("touch pybuild-out/x").outputs))
"""
    lines = python_after(f"mount -t tmpfs -o size=1m small {tmp_path}/disk", program, tmp_path / "disk")
    assert lines == ["ENVIRONMENT the disk is full: free some space and build again"] * 3 + ["1"]


def test_as_a_user_without_capabilities(tmp_path):
    """Root is not held back by modes, so these are run again as one who is."""
    chosen = (
        "seen_later or made_read_only or output_directory or temporary_state or fixed_identity or entered"
    )
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/t"]
    command = ["unshare", "--map-user=1000", "--map-group=1000", *pytest, HERE, "-k", chosen]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
