"""The resident process gives what a process started for the command would."""

import mmap
import os
import shlex
import subprocess
import sys
import time

import pytest
from harness import CHECKOUT

from pybuild.daemon.origin import are_alike

# What an action or a status command can tell of the process that started it.
PROBE = """#!/bin/sh
ulimit -s; nice; ionice; chrt -p $$ | cut -d: -f2; cat /proc/self/personality /proc/self/oom_score_adj
grep NoNewPrivs /proc/self/status; grep -E 'SigIgn|SigBlk' /proc/self/status | cut -c 18-; umask
"""
PREFIXES = [
    "prlimit --stack=4000000:",
    "ionice -c 3",
    "nice -n 1",
    "chrt --batch 0",
    "setarch --addr-no-randomize",
    "setpriv --no-new-privs",
]


def shell(workspace, script, *prefix):
    """`pybuild` is a command of the script."""
    script = f'pybuild() {{ $PREFIX {shlex.join(workspace.command())} "$@"; }}\nset -e\n{script}'
    options = {"cwd": workspace.root, "env": workspace.env, "capture_output": True, "text": True}
    ran = subprocess.run([*prefix, "bash", "-c", script], timeout=100, **options)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def server(workspace, **options):
    return workspace.process("info", "server_pid", **options).out


def test_the_first_shell_leaves_no_trace(resident):
    build = 'genrule(name = "a", srcs = ["probe"], outs = ["a"], cmd = "./$< > $@")'
    resident.write({"BUILD": build, "probe": PROBE})
    script = """
        probe() {
            rm -f pybuild-bin/a
            pybuild build :a --disk_cache= --workspace_status_command='./probe >seen' "$@"
            cat pybuild-bin/a seen; echo ---
        }
        PREFIX='env --ignore-signal=HUP,INT,CHLD --block-signal=USR1,CHLD' probe; probe
        (umask 077; probe; probe --nodaemon)
    """
    # Each differs from the one before in one respect.
    script += "".join(f"PREFIX='{' '.join(PREFIXES[: count + 1])}' probe\n" for count in range(len(PREFIXES)))
    odd_signals, plain, private, fresh, *others, _ = shell(resident, script).split("---\n")
    assert odd_signals == plain != private == fresh
    assert len({plain, *others}) == 1 + len(PREFIXES)


@pytest.mark.parametrize("kind", ["--ipc", "--uts", "--pid --fork --mount-proc"])
def test_another_namespace_gets_another_process(resident, kind):
    user = "--map-root-user" if os.geteuid() else ""
    script = f"pybuild info server_pid; PREFIX='unshare {user} {kind}' pybuild info server_pid"
    assert len(set(shell(resident, script).split())) == 2


def test_only_a_variable_that_is_read_once_costs_a_new_process(resident):
    first = server(resident)
    assert server(resident, env={"TZ": "Asia/Tokyo", "TMPDIR": "/var/tmp", "EDITOR": "ed"}) == first
    assert server(resident, env={"LD_LIBRARY_PATH": "/nowhere"}) != first


def test_times_are_in_the_zone_of_each_command(resident):
    resident.process("build", ":a", env={"TZ": "AAA-3"})
    for zone in ("BBB+5", "CCC-7"):
        said = [resident.process("explain", *how, env={"TZ": zone}).out for how in ([], ["--nodaemon"])]
        assert said[0] == said[1]


def test_it_is_replaced_when_a_library_is_installed(resident, tmp_path):
    (tmp_path / "site-packages").mkdir()
    resident.env["PYTHONPATH"] = f"{CHECKOUT}:{tmp_path}/site-packages"
    first = server(resident)
    (tmp_path / "site-packages/newer-2.0.dist-info").mkdir()
    assert server(resident) != first


def test_a_flag_can_name_the_commands_own_stream(resident):
    said = shell(resident, "pybuild info >/dev/null; pybuild build :a --execution_log_json_file=/dev/stdout")
    assert '"//:a"' in said


def test_a_users_control_groups_differ_only_by_their_limits(tmp_path):
    def group(name, memory="max"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "memory.max").write_text(memory + "\n")
        return f"0::/{name}\n".encode()

    own = "user.slice/user-1000.slice"
    terminal = group(f"{own}/app.slice/terminal.scope")
    assert are_alike(terminal, group(f"{own}/session-2.scope"), str(tmp_path))
    assert not are_alike(terminal, group(f"{own}/run.scope", "1000000"), str(tmp_path))
    assert not are_alike(group("jobs/1"), group("jobs/2"), str(tmp_path))


def test_mounts_are_seen_in_the_workspace_and_in_the_sandbox(resident, tmp_path):
    build = """
        genrule(name = "a", srcs = ["data/x"], outs = ["a"], cmd = "cp $< $@")
        genrule(name = "b", outs = ["b"], cmd = "ls /opt > $@")
    """
    resident.write({"BUILD": build, "data/x": "under\n", "volume/x": "over\n", "single": "single\n"})
    script = """
        show() { pybuild build :a; cat pybuild-bin/a; }
        show; mount --bind volume data; show; umount data; show
        mount --bind single data/x; show; echo edited >single; show
        mount --bind volume /opt; pybuild build :b; cat pybuild-bin/b
        pybuild shutdown
    """
    said = shell(resident, script, "unshare", "--map-root-user", "--mount")
    assert said.split() == ["under", "over", "under", "single", "edited", "x"]


@pytest.mark.parametrize("flags", [[], ["--nodaemon"]])
def test_each_write_to_a_mapped_file_is_seen(resident, flags):
    resident.process("build", ":a", *flags)
    with open(resident.root / "1.in", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = b"two"
        # Only so old a file is known by its times, and only the first write moves them.
        time.sleep(2.1)
        for text in ("two", "six"):
            memory[:] = text.encode()
            resident.process("build", ":a", *flags)
            assert resident.read("a.txt") == text


def test_a_write_through_a_later_hard_link_is_seen(resident, tmp_path):
    for name, text in ((resident.root / "1.in", "two"), (resident.output("a.txt"), "damaged")):
        resident.process("build", ":a")
        os.link(name, tmp_path / text)
        (tmp_path / text).write_text(text)
        resident.process("build", ":a")
        assert resident.read("a.txt") == "two"


OTHER_SERVER = """
import os, socket, sys
listener = socket.socket(socket.AF_UNIX)
listener.bind("server.socket")
listener.listen()
print(flush=True)
while True:
    with listener.accept()[0] as connection:
        connection.recv(int.from_bytes(connection.recv(4), "little"), socket.MSG_WAITALL)
        connection.sendall(bytes.fromhex(sys.argv[1]))
"""


@pytest.mark.parametrize("answer", [b"", b"\xda\x07restart", b"qs\xff", b"qs[\0\0\0\0", b"qs\xda\x07restart"])
def test_a_server_that_cannot_be_understood_is_replaced_though_it_stays(resident, answer):
    base = resident.process("info", "output_base", "--nodaemon").out.strip()
    os.makedirs(base, exist_ok=True)
    command = [sys.executable, "-c", OTHER_SERVER, answer.hex()]
    with subprocess.Popen(command, cwd=base, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            assert resident.process("build", ":a", timeout=60).ran == ["//:a"]
        finally:
            other.kill()


OTHER_CLIENT = """
import marshal, socket
connection = socket.socket(socket.AF_UNIX)
connection.connect("server.socket")
request = marshal.dumps((("python", "package", []), ["build"], "/", {}, 0o22))
socket.send_fds(connection, [len(request).to_bytes(4, "little")], [1, 2])
connection.sendall(request)
print(connection.recv(100))
"""


def test_it_makes_way_for_a_client_of_another_version(resident):
    base = resident.process("info", "output_base").out.strip()
    assert subprocess.check_output([sys.executable, "-c", OTHER_CLIENT], cwd=base) == b"b''\n"
    assert not os.path.exists(f"{base}/server.socket")


def test_a_mounted_link_is_followed_anew_by_each_command(resident, tmp_path):
    resident.write({"../sdk1/word": "one", "../sdk2/word": "two"})
    resident.write({"BUILD": f'genrule(name = "a", outs = ["a.txt"], cmd = "cat {tmp_path}/sdk/word > $@")'})
    for folder, word in (("sdk1", "one"), ("sdk2", "two")):
        (tmp_path / "sdk").unlink(missing_ok=True)
        (tmp_path / "sdk").symlink_to(folder)
        # The harness would add a flag that differs each time.
        command = resident.command("build", "//:a", f"--sandbox_add_mount_pair={tmp_path}/sdk")
        subprocess.run(command, cwd=resident.root, env=resident.env, check=True)
        assert resident.read("a.txt") == word
