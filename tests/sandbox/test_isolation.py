"""What an action can reach beyond its tree."""

import os
import socket

import pytest

from pybuild.sandbox import landlock
from pybuild.spawn import Input
from pybuild.store.content import Link
from pybuild.store.installation import Installation


def installation(folder, relocatable=True):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/where").write_text('#!/bin/sh\nreadlink -f "$0"\n')
    (folder / "bin/where").chmod(0o755)
    return Installation("llvm", "0" * 64, str(folder), relocatable)


def test_fixed_identity(isolated):
    said = isolated.says("pwd; uname -n; id -u; grep CapEff /proc/self/status; echo /proc/[0-9]*")
    assert said.split()[:5] == ["/pybuild/execroot", "localhost", "65534", "CapEff:", "0" * 16]
    assert len(said.split()[5:]) == 2
    assert isolated.warnings == []


def test_workspace_and_home_are_not_there(isolated):
    for path in (isolated.workspace, isolated.exec_root, isolated.scratch, os.path.expanduser("~")):
        isolated.says(f"test ! -e {path}")


def test_only_the_tree_and_temporary_folders_are_writable(isolated):
    tools = installation(isolated.root / "a b")
    mounts = [line.split() for line in isolated.says("cat /proc/mounts", installations=(tools,)).splitlines()]
    # Of mounts at one place, the last is the one in use.
    options = {mount[1]: mount[3] for mount in mounts}
    writable = {place for place, option in options.items() if option.startswith("rw")}
    assert {place for place in writable if not place.startswith("/sys/")} == {
        "/pybuild/execroot",
        "/tmp",
        "/dev/shm",
        "/dev/mqueue",
    }


def test_temporary_state_does_not_last(isolated):
    # Only a /tmp that was empty, and so is not the host's, has its mode changed.
    litter = "mkdir /tmp/d; touch /tmp/d/f /dev/shm/f /dev/mqueue/q; chmod 0 /tmp/d /tmp"
    isolated.says(f'test $PWD = /pybuild/execroot; test -z "$(ls -A /tmp)"; {litter}')
    assert isolated.says("find /tmp /dev/shm /dev/mqueue -mindepth 1; touch /tmp/f") == ""
    isolated.says("ipcmk -M 100; ipcmk -Q")
    assert isolated.says("tail -qn +2 /proc/sysvipc/*") == ""


def test_a_link_in_a_temporary_folder_is_not_followed(staged):
    (staged.root / "kept/inner").mkdir(parents=True)
    mode = (staged.root / "kept").stat().st_mode
    staged.says(
        f'cd ${{TMPDIR:-/tmp}}; test -z "$(ls -A)"; mkdir d; ln -s {staged.root}/kept d; cp -P d/kept .'
    )
    assert staged.says("ls -A ${TMPDIR:-/tmp}") == ""
    assert (staged.root / "kept/inner").exists() and (staged.root / "kept").stat().st_mode == mode


@pytest.mark.parametrize("relocatable", [True, False])
def test_installation(staged, relocatable):
    tools = installation(staged.workspace / "tools", relocatable)
    runfiles = {"pybuild-out/bin/x.runfiles/llvm": Input(Link("../../../external/llvm"), "")}
    folder = "/pybuild/installations/llvm" if relocatable and staged.kind == "namespaces" else tools.path
    for _ in range(2):
        said = staged.says(
            "external/llvm/bin/where; $O/x.runfiles/llvm/bin/where", runfiles, installations=(tools,)
        )
        assert said == f"{folder}/bin/where\n" * 2
        assert staged.says("ls") == ""
    if staged.kind == "namespaces":
        staged.says(f"test ! -e {folder}")
        for script in ("touch external/llvm/new", "chmod 0 external/llvm/bin", f"touch {folder}/../beside"):
            assert b"Read-only" in staged.run(script, installations=(tools,)).log
    result = staged.run("ln -s ../../external/llvm/bin/where $O/x", files=["x"], installations=(tools,))
    assert result.outputs["pybuild-out/bin/x"].executable


def test_replaced_installation_is_mounted_again(isolated):
    folder = isolated.root / "tools"
    for round in range(6):
        tools = installation(folder)
        (folder / "round").write_text(str(round))
        assert isolated.says("cat external/llvm/round", installations=(tools,)) == str(round)
        folder.rename(isolated.root / f"old{round}")


def test_hidden_folder_below_a_shown_one(staged):
    tools = installation(staged.root / "prefix", relocatable=False)
    (staged.root / "prefix/src/ws").mkdir(parents=True)
    (staged.root / "prefix/src/ws/secret").write_text("secret")
    (staged.root / "prefix/src/open").write_text("open")
    staged.runner = staged.new_pool(staged.root / "prefix/src/ws", "/usr/share")
    script = "cat external/llvm/src/open external/llvm/src/ws/secret 2>&-; ls /usr/share 2>&-"
    log = staged.run(("sh", "-c", script), installations=(tools,)).log
    if staged.kind == "namespaces" or landlock.version():
        assert log == b"open"
    else:
        assert "any of your files" in staged.warnings[0]


def test_devices(isolated):
    usual = "fd full mqueue null ptmx pts random shm stderr stdin stdout tty urandom zero"
    assert isolated.says("ls /dev").split() == usual.split()
    (isolated.root / "dri").mkdir()
    (isolated.root / "dri/card").write_text("card")
    devices = (str(isolated.root / "dri"), "/dev/no-such-device")
    assert isolated.says(f"cat {devices[0]}/card", devices=devices) == "card"
    isolated.says(f"test ! -e {devices[0]}")


def test_network_only_on_request(isolated):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = ("bash", "-c", f"echo hello >/dev/tcp/127.0.0.1/{server.getsockname()[1]}")
        assert isolated.run(connect, network=True).exit_code == 0
        with server.accept()[0] as connection:
            assert connection.recv(10) == b"hello\n"
        # Refused, not unreachable: the action has a loopback interface of its own, and it is up.
        assert b"Connection refused" in isolated.run(connect).log


def test_plain_sandbox_warns_once_and_guards_what_it_can(plain):
    secret = plain.source("pkg/secret", "secret")["pkg/secret"].origin
    assert plain.run("cat pkg/secret").exit_code != 0
    codes = [plain.run(script).exit_code for script in (f"cat {secret}", f"echo >>{secret}", f"rm {secret}")]
    [warning] = plain.warnings
    assert "use the network" in warning
    assert ("any of your files" in warning) == (not landlock.version())
    assert all(codes) == bool(landlock.version())
    plain.says("touch $TMPDIR/left")
    assert plain.says("ls $TMPDIR") == ""
