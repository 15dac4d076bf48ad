"""Commands whose surroundings go away."""

import os
import subprocess
import time

import pytest

BUILD = 'genrule(name = "g", outs = ["out.txt"], cmd = "touch $@")'


@pytest.mark.parametrize("alone", ["", "1"])
def test_a_build_whose_reader_has_gone_ends(workspace, alone):
    workspace.write({"BUILD": BUILD})
    workspace.env["PYBUILD_NODAEMON"] = alone
    reader, writer = os.pipe()
    os.close(reader)
    try:
        command = workspace.command("build", "//:g")
        ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, stderr=writer, timeout=60)
    finally:
        os.close(writer)
        workspace.process("shutdown", timeout=60)
    assert ran.returncode == 0
    assert workspace.output("out.txt").exists()


def test_a_working_directory_that_was_removed(workspace):
    command = [
        "bash",
        "-c",
        'mkdir gone; cd gone; rmdir ../gone; "$@"',
        "",
        *workspace.command("build", "//:g"),
    ]
    ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
    assert (ran.returncode, "no longer exists" in ran.stderr) == (36, True)


def test_watching_with_a_torn_journal_builds_once(workspace):
    workspace.write({"BUILD": BUILD}).build()
    workspace.restart()
    (journal,) = workspace.home.glob(".cache/pybuild/workspaces/*/journal")
    journal.write_bytes(journal.read_bytes() + b"torn")
    command = workspace.command("build", "--watch", "//:g")
    with subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE) as watching:
        next(line for line in watching.stderr if b"Watching" in line)
        time.sleep(0.3)
        watching.terminate()
        assert b"Watching" not in watching.stderr.read()
