"""The small process between pybuild and a helper program, which ends all that the program has started.

It reads a request from a socket, and answers with how the program ended. Any further word releases what
the program has left. If the socket closes instead, as it does at `kill -9`, all of that is ended.
"""

import marshal
import os
import select
import time

from pybuild.system import linux
from pybuild.system.children import end_children
from pybuild.system.quick_imports import signal, suppress

# Time for a program to tidy up, as git does its lock files.
_GRACE_SECONDS = 1.0


def main(line: int) -> None:
    """The standard streams are the program's."""
    os.set_inheritable(line, False)
    # In two processes, so that one ends the program's descendants even if the other is killed.
    linux.adopt_orphans()
    if inner := os.fork():
        os.closerange(0, 3)
        if os.waitpid(inner, 0)[1]:
            end_children()
        os._exit(0)
    with suppress(EOFError, OSError), open(line, "rb", closefd=False) as file:
        argv, folder, environment = marshal.load(file)
        _keep(line, argv, folder, environment)
    os._exit(0)


def _keep(line: int, argv: list[bytes], folder: bytes | None, environment: dict[bytes, bytes]) -> None:
    linux.adopt_orphans()
    signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, frame: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if not (program := os.fork()):
        _become(line, argv, folder, environment)
    os.closerange(0, 3)
    ready = select.poll()
    ready.register(signals, select.POLLIN)
    ready.register(line, select.POLLIN)
    is_running, is_released = True, False
    try:
        while line not in dict(ready.poll()):
            if set(os.read(signals, 4096)) != {signal.SIGCHLD}:
                return
            statuses, has_left = _reap()
            if is_running and program in statuses:
                is_running = False
                os.write(line, marshal.dumps((os.waitstatus_to_exitcode(statuses[program]), has_left)))
        is_released = bool(os.read(line, 16))
    finally:
        if is_running:
            _ask_to_end(program)
        if not is_released:
            end_children()


def _reap() -> tuple[dict[int, int], bool]:
    """The status of each child that has ended, and whether any is left."""
    statuses = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = ended[1]
        return statuses, True
    return statuses, False


def _become(line: int, argv: list[bytes], folder: bytes | None, environment: dict[bytes, bytes]) -> None:
    path = folder
    try:
        os.setpgid(0, 0)
        linux.signal_at_parents_end(signal.SIGKILL)
        # Python ignores some, as do `nohup` and a script's `&`, and the program would inherit that.
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        if folder is not None:
            os.chdir(folder)
        path = argv[0]
        os.execvpe(path, argv, environment)
    except OSError as error:
        os.write(line, marshal.dumps((error.errno, path)))
    finally:
        os._exit(127)


def _ask_to_end(group: int) -> None:
    """Returns once the process group is empty, or has had its time."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(OSError):
        os.killpg(group, signal.SIGTERM)
        while time.monotonic() < deadline:
            if not os.waitpid(-group, os.WNOHANG)[0]:
                time.sleep(0.002)
