"""The resident process, driven through the real client."""

import os
import pty
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import CHECKOUT, processes_with, wait_until


def server(workspace, **options):
    return int(workspace.process("info", "server_pid", **options).out)


def has_ended(process):
    status = Path(f"/proc/{process}/stat")
    try:
        return status.read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def start(workspace, *args, **options):
    options = {"stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen(workspace.command(*args), cwd=workspace.root, env=workspace.env, **options)


def run_as_typed(workspace, *args):
    """`workspace.process` adds a flag that differs each time."""
    process = start(workspace, *args)
    said = process.communicate()[1]
    return process.returncode, said


def test_it_starts_by_itself_stays_and_shuts_down(resident):
    first = server(resident)
    assert resident.process("build", "//:a").ran == ["//:a"]
    assert server(resident) == first != int(resident.process("info", "server_pid", "--nodaemon").out)
    resident.process("shutdown")
    wait_until(lambda: has_ended(first))


def test_the_same_command_line_heeds_an_edited_rc_file(resident):
    resident.write({"BUILD": 'genrule(name = "a", outs = ["a.txt"], cmd = "echo $(word) > $@")\n'})
    for word in ("one", "one", "two", "one"):
        resident.write({".pybuildrc": f"build --define=word={word}\n"})
        assert run_as_typed(resident, "build", "//:a")[0] == 0
        assert (resident.root / "pybuild-bin/a.txt").read_text() == f"{word}\n"


def test_the_same_command_line_has_its_paths_checked_again(resident):
    resident.write({"BUILD": 'sh_test(name = "t", srcs = ["t.sh"])\n', "t.sh": "#!/bin/sh\n"})
    (resident.root / "t.sh").chmod(0o755)
    assert run_as_typed(resident, "test", "//:t", "--report=out")[0] == 0
    shutil.rmtree(resident.root / "out")
    resident.write({"out": "a file"})
    code, said = run_as_typed(resident, "test", "//:t", "--report=out")
    assert code == 2 and "is a file" in said


@pytest.mark.parametrize("watch", ["kernel", "scan"])
def test_a_file_saved_the_instant_before_is_seen(resident, watch):
    resident.env["PYBUILD_WATCH"] = watch
    for number in range(8):
        resident.write({"1.in": str(number)}).process("build", "//:a")
        assert resident.read("a.txt") == str(number)


def test_it_survives_being_killed(resident):
    resident.process("build", "//:a")
    resident.kill_resident_process(server(resident))
    assert resident.write({"2.in": "two"}).process("build", "//:a").ran == ["//:a"]
    assert resident.read("a.txt") == "onetwo"


def test_it_sees_what_a_command_without_it_did(resident):
    resident.process("build", "//:a")
    resident.write({"1.in": "other"}).process("--nodaemon", "build", "//:a")
    resident.write({"1.in": "one"}).process("build", "//:a")
    assert resident.read("a.txt") == "one"


def test_it_ends_when_idle(resident):
    process = server(resident, env={"PYBUILD_IDLE_SECONDS": "0.3"})
    wait_until(lambda: has_ended(process))


def test_it_restarts_when_its_memory_has_grown(resident):
    resident.env["PYBUILD_MAX_MEMORY"] = "1000"
    assert server(resident) != server(resident)


def test_it_restarts_when_pybuild_is_upgraded(resident, tmp_path):
    for folder in ("pybuild", "rules"):
        shutil.copytree(CHECKOUT / folder, tmp_path / "installed" / folder)
    resident.env["PYTHONPATH"] = str(tmp_path / "installed")
    resident.process("info", "release")
    with open(tmp_path / "installed/pybuild/__init__.py", "a") as file:
        file.write('__version__ = "9.9.9"\n')
    assert resident.process("info", "release").out == "release 9.9.9\n"


def test_its_socket_is_for_its_own_user(resident):
    address = Path(resident.process("info", "output_base").out.strip(), "server.socket")
    assert address.stat().st_mode & 0o777 == 0o600
    # Bytes that are no request do not bring it down.
    first = server(resident)
    folder = os.open(address.parent, os.O_RDONLY)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"/proc/self/fd/{folder}/{address.name}")
        connection.sendall(b"\x01\0\0\0?")
        assert connection.recv(1) == b""
    os.close(folder)
    assert server(resident) == first


def test_each_command_has_its_clients_environment_and_input(resident):
    resident.write(
        {
            "echo.sh": "#!/bin/sh\ncat; echo $WHO\n",
            "BUILD": """
                sh_binary(name = "echo", srcs = ["echo.sh"])
                genrule(name = "a", outs = ["a.txt"], cmd = "echo $$WHO > $@")
            """,
        }
    )
    for who in ("x", "y"):
        resident.process("build", "//:a", "--action_env=WHO", env={"WHO": who})
        assert resident.read("a.txt") == f"{who}\n"
        assert resident.process("run", "//:echo", env={"WHO": who}, input="typed ").out == f"typed {who}\n"


@pytest.mark.parametrize("flags", [[], ["--nodaemon"]])
def test_ctrl_c_ends_every_child_and_caches_nothing(resident, flags):
    marker = f"31.{os.getpid()}{len(flags)}"
    slow = f"echo partial > $@; grep -q quick $< || (sleep {marker} & sleep {marker}); echo whole > $@"
    resident.write({"BUILD": f'genrule(name = "a", srcs = ["1.in"], outs = ["a.txt"], cmd = "{slow}")'})
    for _ in range(2):
        client = start(resident, "build", "//:a", *flags)
        wait_until(lambda: len(processes_with("sleep", marker)) == 2)
        client.send_signal(signal.SIGINT)
        assert (client.communicate()[1].strip(), client.returncode) == ("ERROR: interrupted", 8)
        assert processes_with("sleep", marker) == []
    resident.write({"1.in": "quick"}).process("build", "//:a", *flags)
    assert resident.read("a.txt") == "whole\n"


@pytest.mark.parametrize("flags", [[], ["--nodaemon"]])
def test_a_second_command_waits_and_says_so(resident, tmp_path, flags):
    wait = f"touch {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo > $@"
    resident.write({"BUILD": f'genrule(name = "a", outs = ["a.txt"], cmd = "{wait}", local = True)'})
    first = start(resident, "build", "//:a")
    wait_until((tmp_path / "started").exists)
    second = start(resident, "build", "//:a", *flags)
    assert "another pybuild command is running" in second.stderr.readline()
    (tmp_path / "go").touch()
    assert "1 action run" in first.communicate()[1]
    assert "0 actions run" in second.communicate()[1]


def test_a_terminal_gets_colour_and_a_live_display(resident):
    resident.write({"BUILD": 'genrule(name = "a", outs = ["a.txt"], cmd = "sleep 1.5; echo > $@")'})
    resident.env = {name: value for name, value in resident.env.items() if name != "NO_COLOR"} | {
        "TERM": "xterm"
    }
    screen, device = pty.openpty()
    client = start(resident, "build", "//:a", stderr=device)
    os.close(device)
    shown = b""
    while b"Build completed" not in shown:
        shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert client.wait() == 0
    assert b"0 of 1 actions" in shown
    assert b"\x1b[32m" in shown
    assert b"[1/1]" not in shown


def test_watch_builds_again_on_each_save(resident):
    mended = (resident.root / "BUILD").read_text()
    watching = start(resident, "build", "//:a", "--watch")
    try:
        for change, result in (
            ({"2.in": "two"}, "one"),
            ({"BUILD": "oops("}, "onetwo"),
            ({"BUILD": mended, "1.in": ""}, None),
        ):
            while "Watching" not in (line := watching.stderr.readline()):
                assert line
            assert result is None or resident.read("a.txt") == result
            resident.write(change)
        wait_until(lambda: resident.output("a.txt").exists() and resident.read("a.txt") == "two")
    finally:
        watching.send_signal(signal.SIGINT)
        watching.communicate()
    assert watching.returncode == 8


@pytest.mark.parametrize("container", [(), ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc")])
def test_programs_that_run_at_once_keep_their_own_files(resident, tmp_path, container):
    build = """
        genrule(name = "made", outs = ["made.txt"], cmd = "echo $(V) > $@")
        sh_test(name = "t", srcs = ["t.sh"], data = ["made.txt"])
    """
    script = f"""#!/bin/sh
        echo $1 > $TEST_TMPDIR/own; touch {tmp_path}/started$1
        until [ -e {tmp_path}/go ]; do sleep 0.05; done
        echo $(cat made.txt $TEST_TMPDIR/own)
    """
    resident.write({"BUILD": build, "t.sh": script})
    programs = []
    try:
        for v in "12":
            alone = ["--nodaemon"] if container else []
            command = [*container, *resident.command("run", ":t", *alone, f"--define=V={v}", "--", v)]
            options = {"cwd": resident.root, "env": resident.env, "stdout": subprocess.PIPE, "text": True}
            programs.append(subprocess.Popen(command, **options))
            wait_until((tmp_path / f"started{v}").exists)
        resident.process("clean", "--expunge")
    finally:
        (tmp_path / "go").touch()
    assert [program.communicate()[0] for program in programs] == ["1 1\n", "2 2\n"]


def test_a_reader_that_stops_early_is_no_crash(resident):
    resident.write({"BUILD": '[filegroup(name = "x" * 200 + str(i)) for i in range(1000)]'})
    before = server(resident)
    with start(resident, "query", "//...", stdout=subprocess.PIPE) as query:
        query.stdout.close()
        assert (query.stderr.read(), query.wait()) == ("", 141)
    assert server(resident) == before


@pytest.mark.parametrize("streams", [">&- 2>&-", "2>/dev/full"])
@pytest.mark.parametrize("flags", [[], ["--nodaemon"]])
def test_a_build_needs_no_one_to_listen(resident, streams, flags):
    command = ["sh", "-c", f'"$@" {streams}', "sh", *resident.command("build", "//:a", *flags)]
    assert subprocess.run(command, cwd=resident.root, env=resident.env).returncode == 0
    assert resident.read("a.txt") == "one"


def test_commands_in_the_queue_outlive_the_servers_that_end_before_them(resident):
    lines = ["build :a", "clean --expunge", "shutdown"] * 3 + ["build :a"]
    commands = [start(resident, *line.split()) for line in lines]
    said = [command.communicate()[1] for command in commands]
    assert [command.returncode for command in commands] == [0] * len(lines), said
