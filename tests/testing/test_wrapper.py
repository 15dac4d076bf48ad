"""The script around a test removes only what it made, and starts no test that it could not set up."""

import re
import shutil
import subprocess

import pytest

from pybuild.analysis import test_script


@pytest.fixture
def wrapped(tmp_path):
    """Runs a script as a test. `rm` and `find` only say where they would have started."""
    (tmp_path / "runfiles/_main").mkdir(parents=True)
    (tmp_path / "harmless.bash").write_text('rm() { echo "rm in $PWD: $*"; }; find() { echo "find $*"; }')

    def run(folder, script):
        command = test_script.test_command(folder, ["bash", "-c", script], limits=False, coverage=False)
        environment = {"PATH": "/usr/bin:/bin", "BASH_ENV": str(tmp_path / "harmless.bash")}
        ran = subprocess.run(command, cwd=tmp_path / "runfiles/_main", env=environment, capture_output=True)
        return ran.returncode, ran.stdout.decode().replace(str(tmp_path), "").splitlines()

    return run


@pytest.mark.parametrize("folder", ["", "../../file", "../../file/below", "../../blocked"])
def test_nothing_runs_and_nothing_is_removed_when_the_set_up_fails(wrapped, tmp_path, folder):
    (tmp_path / "file").touch()
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked/outputs").touch()
    code, [said] = wrapped(folder, "echo ran")
    assert code == 1 and said.startswith("FAILED: the test was not started: cannot make")


def test_a_setup_script_that_fails_stops_it_and_none_can_redirect_the_removal(wrapped, tmp_path):
    setup = tmp_path / "runfiles/pybuild/rules/cc/setup/s.sh"
    setup.parent.mkdir(parents=True)
    setup.write_text("TEST_TMPDIR=elsewhere")
    assert wrapped("../../a", "true") == (0, ["rm in /a: -rf tmp"])
    setup.write_text("false")
    code, [said] = wrapped("../../b", "echo ran")
    assert code == 1 and said.endswith("s.sh failed")


def test_a_folder_that_was_there_before_is_neither_used_nor_removed(wrapped, tmp_path):
    (tmp_path / "out/tmp").mkdir(parents=True)
    assert wrapped("../../out", "echo $TEST_TMPDIR") == (0, ["/out/tmp_", "rm in /out: -rf tmp_"])


def test_nothing_is_removed_behind_a_link_that_took_the_folders_place(wrapped, tmp_path):
    (tmp_path / "other/tmp").mkdir(parents=True)
    assert wrapped("../../out", "cd ../..; mv out moved; ln -s other out") == (0, [])


def test_no_mode_changes_behind_a_link_in_a_locked_folder(workspace, scripts, tmp_path):
    kept = tmp_path / "kept"
    kept.mkdir(mode=0o700)
    (kept / "file").touch(mode=0o400)
    script = f"mkdir -p ~/a/b; ln {kept}/file ~/a/b/hard; ln -s {kept}/file ~/a/b/soft; chmod 0 ~/a/b ~/a"
    scripts(t=(script, 'tags = ["no-sandbox"]'))
    workspace.test()
    status = (kept / "file").stat()
    assert (status.st_mode & 0o777, status.st_nlink) == (0o400, 1)


def test_the_printed_command_can_be_pasted_when_the_folder_is_gone(workspace, scripts):
    scripts(t='echo "in $TEST_TMPDIR"')
    said = workspace.test(":t", "-s").err
    command = re.search(r"Testing //:t\n(\(cd .*? \./t\))\n", said, re.DOTALL)[1]
    [folder] = (workspace.root / "pybuild-out").resolve().glob("*/testruns/t/test.run")
    shutil.rmtree(folder)
    harmless = workspace.root / "harmless.bash"
    harmless.write_text("rm() { :; }; find() { :; }; chmod() { :; }")
    command = command.replace(" env - ", f" env - BASH_ENV={harmless} ", 1)
    assert "BASH_ENV" in command
    assert subprocess.check_output(["bash", "-c", command], text=True) == f"in {folder}/tmp\n"
