"""The small process between pybuild and a helper program, which ends all that the program has started.

It reads a request from a socket, with the program's three streams. It answers with how the program ended,
and whether that left any process. If not, it serves the next request. Else any further word releases those
processes, and it exits. Whenever the socket closes, as it does at `kill -9`, it ends all that there is.
"""

import _socket
import marshal
import os
import select
import time

from pybuild.system import linux
from pybuild.system.children import end_children
from pybuild.system.quick_imports import signal, suppress

# Time for a program to tidy up, as git does its lock files.
_GRACE_SECONDS = 1.0
_DESCRIPTOR_BYTES = 4


def main(_: None) -> None:
    """The socket is the standard input."""
    # In two processes, so that one ends the program's descendants even if the other is killed.
    linux.adopt_orphans()
    if inner := os.fork():
        if os.waitpid(inner, 0)[1]:
            end_children()
        os._exit(0)
    try:
        _Keeper().serve()
    except (EOFError, OSError):
        pass
    finally:
        end_children()
    os._exit(0)


class _Keeper:
    def __init__(self) -> None:
        linux.adopt_orphans()
        self._line = _socket.socket(fileno=os.dup(0))
        self._signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        # Python ignores some, as does `nohup`. Programs would inherit that, but not a handler.
        for number in signal.valid_signals():
            if number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP) or (
                signal.getsignal(number) == signal.SIG_IGN
            ):
                signal.signal(number, lambda number, frame: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._ready = select.poll()
        self._ready.register(self._signals, select.POLLIN)
        self._ready.register(self._line.fileno(), select.POLLIN)

    def serve(self) -> None:
        while self._wait(self._start()):
            pass
        self._wait_for_word()
        if self._line.recv(16):
            os._exit(0)

    def _start(self) -> int:
        self._wait_for_word()
        _, rights, _, _ = self._line.recvmsg(
            1, _socket.CMSG_SPACE(3 * _DESCRIPTOR_BYTES), _socket.MSG_CMSG_CLOEXEC
        )
        with open(self._line.fileno(), "rb", closefd=False) as file:
            argv, folder, environment = marshal.load(file)
        streams = memoryview(rights[0][2]).cast("i").tolist()
        if not (program := os.fork()):
            self._become(argv, folder, environment, streams)
        for stream in streams:
            os.close(stream)
        return program

    def _become(
        self, argv: list[bytes], folder: bytes, environment: dict[bytes, bytes], streams: list[int]
    ) -> None:
        path = folder
        try:
            os.setpgid(0, 0)
            linux.signal_at_parents_end(signal.SIGKILL)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            os.chdir(folder)
            path = argv[0]
            os.execvpe(path, argv, environment)
        except OSError as error:
            self._line.sendall(marshal.dumps((error.errno, path)))
        finally:
            os._exit(127)

    def _wait(self, program: int) -> bool:
        """Answers when the program has ended, and says whether it left nothing."""
        code, is_alone = None, False
        try:
            while code is None:
                if self._is_spoken_to():
                    raise EOFError
                try:
                    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                        if ended[0] == program:
                            code = os.waitstatus_to_exitcode(ended[1])
                except ChildProcessError:
                    is_alone = True
        finally:
            if code is None:
                _ask_to_end(program)
        self._line.sendall(marshal.dumps((code, is_alone)))
        return is_alone

    def _wait_for_word(self) -> None:
        while not self._is_spoken_to():
            pass

    def _is_spoken_to(self) -> bool:
        """Waits for that, or for a child's end. Any other signal counts as the socket's closing."""
        if self._line.fileno() in dict(self._ready.poll()):
            return True
        if set(os.read(self._signals, 4096)) != {signal.SIGCHLD}:
            raise EOFError
        return False


def _ask_to_end(group: int) -> None:
    """Returns once the process group is empty, or has had its time."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(OSError):
        os.killpg(group, signal.SIGTERM)
        while time.monotonic() < deadline:
            if not os.waitpid(-group, os.WNOHANG)[0]:
                time.sleep(0.002)
