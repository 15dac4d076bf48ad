"""Runs helper programs: all that pybuild starts outside the sandbox, such as git, pip or a status command.

Ctrl-C, a timeout and pybuild's own death each end a program with all its descendants. A program that exits by
itself may leave a server behind, as it may in a shell: git's credential cache and ssh's shared connections
are of use only if they stay.
"""

import atexit
import contextlib
import errno
import marshal
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from pybuild.system.bare_python import PACKAGE_PARENT, python_command

# Ctrl-C. A process runs one command at a time, so all its threads share this.
interrupted = threading.Event()

_TICK_MILLISECONDS = 50
# After a program's exit, a filter of its output may still be writing, and a server may never close it.
_LATE_OUTPUT_SECONDS = 1.0
_MOST_IDLE_KEEPERS = 2

Word = str | os.PathLike[str]


class Finished(NamedTuple):
    # Negative for a signal, and None if it ran out of time.
    code: int | None
    stdout: bytes
    stderr: bytes


def run(
    argv: Sequence[Word],
    *,
    cwd: Word | None = None,
    env: Mapping[str, str] | None = None,
    input: bytes = b"",
    timeout: float | None = None,
    merge_stderr: bool = False,
    on_output: Callable[[bytes], object] | None = None,
    check_wanted: Callable[[], object] | None = None,
    job: contextlib.ExitStack | None = None,
) -> Finished:
    """Raises OSError if the program cannot be started, and KeyboardInterrupt at Ctrl-C. Any thread may call.

    `on_output` is given both streams too, as they come. `check_wanted` is called now and then. Either
    stops the program by raising. The program has no terminal, as in the resident process. A server
    that it leaves is let go only when `job` ends well; until then it is ended as a running program is.
    """

    def check() -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if check_wanted:
            check_wanted()

    check()
    request = _request(argv, cwd or os.getcwd(), os.environ if env is None else env)
    with contextlib.ExitStack() as afterwards:
        outputs: dict[int, bytearray] = {}
        with contextlib.ExitStack() as lent:
            streams = [lent.enter_context(_file_of(input)).fileno()]
            for _ in range(1 if merge_stderr else 2):
                reader, writer = os.pipe()
                afterwards.callback(os.close, reader)
                lent.callback(os.close, writer)
                outputs[reader] = bytearray()
                streams.append(writer)
            keeper = _take_keeper()
            afterwards.callback(keeper.give_back)
            keeper.start(request, [*streams[:2], streams[-1]])
        code = _attend(keeper, outputs, timeout, on_output, check)
        # What a crashed program leaves was not left on purpose.
        if code is not None and code >= 0 and not keeper.is_free:
            afterwards.push(lambda failure, *_: None if failure else keeper.release())
            if job:
                job.enter_context(afterwards.pop_all())
    stdout, *stderr = outputs.values()
    return Finished(code, bytes(stdout), b"".join(stderr))


def run_python(module: str, input: bytes) -> Finished:
    """Calls `main` of a module of this pybuild, in a process of its own."""
    code = f"import sys; sys.path[:0] = {{sys.argv[1]}} - {{*sys.path}}; from {module} import main; main()"
    return run([sys.executable, "-P", "-c", code, PACKAGE_PARENT], input=input)


def close() -> None:
    """Ends the idle keepers: before an exec, or when the umask that they were started with has changed."""
    with contextlib.suppress(IndexError):
        while True:
            _idle.pop().end()


class _Keeper:
    """A process of `system/keeper.py`. Starting one costs ten times as much as using it again."""

    def __init__(self) -> None:
        # Most commands run no program, and these are slow to import.
        import socket
        import subprocess

        self.line, far_end = socket.socketpair()
        with far_end:
            self._process = subprocess.Popen(
                python_command("pybuild.system.keeper", None),
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name.startswith("LD_")},
                # A signal to pybuild's process group must leave the keeper to do its work.
                start_new_session=True,
            )
        # It runs no program, and none has left a process.
        self.is_free = True

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start(self, request: bytes, streams: list[int]) -> None:
        import socket

        self.is_free = False
        with contextlib.suppress(ConnectionError):
            socket.send_fds(self.line, [b"s"], streams)
            self.line.sendall(request)

    def exit_code(self) -> int:
        # Without an answer, the keeper was killed and the program with it.
        answer: tuple[int, bool | bytes] = (-9, False)
        with contextlib.suppress(ConnectionError, EOFError):
            answer = marshal.loads(self.line.recv(1 << 20))
        number, detail = answer
        if isinstance(detail, bytes):
            raise OSError(number, os.strerror(number), os.fsdecode(detail))
        self.is_free = detail
        return number

    def release(self) -> None:
        with contextlib.suppress(ConnectionError):
            self.line.sendall(b"release")

    def give_back(self) -> None:
        if self.is_free and len(_idle) < _MOST_IDLE_KEEPERS:
            _idle.append(self)
        else:
            self.end()

    def end(self) -> None:
        """Returns when all that it has not released is gone."""
        self.line.close()
        self._process.wait()


_idle: list[_Keeper] = []
atexit.register(close)


def _take_keeper() -> _Keeper:
    with contextlib.suppress(IndexError):
        while not (keeper := _idle.pop()).is_alive():
            keeper.end()
        return keeper
    return _Keeper()


@contextlib.contextmanager
def _file_of(data: bytes) -> Iterator[IO[bytes]]:
    import tempfile

    with tempfile.TemporaryFile() if data else open(os.devnull, "r+b") as file:
        file.write(data)
        file.seek(0)
        yield file


def _request(argv: Sequence[Word], cwd: Word, env: Mapping[str, str]) -> bytes:
    words = [os.fsencode(word) for word in argv]
    folder = os.fsencode(cwd if os.path.isabs(cwd) else os.path.join(os.getcwd(), cwd))
    variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    if b"\0" in b"".join([*words, folder, *variables, *variables.values()]):
        raise OSError(errno.EINVAL, "an argument or a variable holds a null byte")
    if not all(name and b"=" not in name for name in variables):
        raise OSError(errno.EINVAL, "a variable's name is empty or holds '='")
    if not (words and words[0]):
        raise OSError(errno.ENOENT, "no program is named")
    return marshal.dumps((words, folder, variables))


def _attend(
    keeper: _Keeper,
    outputs: dict[int, bytearray],
    timeout: float | None,
    on_output: Callable[[bytes], object] | None,
    check: Callable[[], None],
) -> int | None:
    """Collects the output, and gives the exit code."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    line = keeper.line.fileno()
    code, awaited, ready = None, {line, *outputs}, select.poll()
    for descriptor in awaited:
        ready.register(descriptor, select.POLLIN)
    while awaited and time.monotonic() < deadline:
        check()
        for descriptor, _ in ready.poll(_TICK_MILLISECONDS):
            if descriptor == line:
                code, deadline = keeper.exit_code(), time.monotonic() + _LATE_OUTPUT_SECONDS
            elif chunk := os.read(descriptor, 1 << 16):
                outputs[descriptor] += chunk
                if on_output:
                    on_output(chunk)
                continue
            ready.unregister(descriptor)
            awaited.remove(descriptor)
    return code
