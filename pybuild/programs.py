"""Runs helper programs: all that pybuild starts outside the sandbox, such as git, pip or a status command.

Ctrl-C, a timeout and pybuild's own death each end a program with all its descendants. A program that exits by
itself may leave a server behind, as it may in a shell: git's credential cache and ssh's shared connections
are of use only if they stay.
"""

import contextlib
import errno
import marshal
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

# Ctrl-C. A process runs one command at a time, so all its threads share this.
interrupted = threading.Event()

_KEEPER = (
    "import sys; sys.path.append(sys.argv[1]); from pybuild.system.keeper import main; main(int(sys.argv[2]))"
)
_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_TICK_MILLISECONDS = 50
# After a program's exit, a filter of its output may still be writing, and a server may never close it.
_LATE_OUTPUT_SECONDS = 1.0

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
    # Most commands run no program, and these are slow to import.
    import socket
    import subprocess
    import tempfile

    def check() -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if check_wanted:
            check_wanted()

    def tell(message: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            line.sendall(message)

    check()
    request = _request(argv, cwd, os.environ if env is None else env)
    line, far_end = socket.socketpair()
    with contextlib.ExitStack() as afterwards:
        afterwards.enter_context(line)
        with far_end, tempfile.TemporaryFile() if input else open(os.devnull, "r+b") as stdin:
            stdin.write(input)
            stdin.seek(0)
            keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _KEEPER, _PACKAGE_PARENT, str(far_end.fileno())],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
                pass_fds=[far_end.fileno()],
                env={name: value for name, value in os.environ.items() if name.startswith("LD_")},
                # A signal to pybuild's process group must leave the keeper to do its work.
                start_new_session=True,
            )
        afterwards.enter_context(keeper)
        # Popen itself would not wait after a KeyboardInterrupt.
        afterwards.callback(keeper.wait)
        afterwards.callback(line.close)
        outputs = {pipe.fileno(): bytearray() for pipe in (keeper.stdout, keeper.stderr) if pipe}
        tell(request)
        code, has_left = _attend(line.fileno(), outputs, timeout, on_output, check)
        # What a crashed program leaves was not left on purpose.
        if has_left and code is not None and code >= 0:
            afterwards.push(lambda failure, *_: None if failure else tell(b"release"))
            if job:
                job.enter_context(afterwards.pop_all())
    stdout, *stderr = outputs.values()
    return Finished(code, bytes(stdout), b"".join(stderr))


def run_python(module: str, input: bytes) -> Finished:
    """Calls `main` of a module of this pybuild, in a process of its own."""
    code = f"import sys; sys.path[:0] = {{sys.argv[1]}} - {{*sys.path}}; from {module} import main; main()"
    return run([sys.executable, "-P", "-c", code, _PACKAGE_PARENT], input=input)


def _request(argv: Sequence[Word], cwd: Word | None, env: Mapping[str, str]) -> bytes:
    words = [os.fsencode(word) for word in argv]
    folder = None if cwd is None else os.fsencode(cwd)
    variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    if b"\0" in b"".join([*words, folder or b"", *variables, *variables.values()]):
        raise OSError(errno.EINVAL, "an argument or a variable holds a null byte")
    if not all(name and b"=" not in name for name in variables):
        raise OSError(errno.EINVAL, "a variable's name is empty or holds '='")
    if not (words and words[0]):
        raise OSError(errno.ENOENT, "no program is named")
    return marshal.dumps((words, folder, variables))


def _attend(
    line: int,
    outputs: dict[int, bytearray],
    timeout: float | None,
    on_output: Callable[[bytes], object] | None,
    check: Callable[[], None],
) -> tuple[int | None, bool]:
    """Collects the output. Gives the exit code, and whether the program has left a process."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    ending: tuple[int | None, bool] = (None, False)
    awaited, ready = {line, *outputs}, select.poll()
    for descriptor in awaited:
        ready.register(descriptor, select.POLLIN)
    while awaited and time.monotonic() < deadline:
        check()
        for descriptor, _ in ready.poll(_TICK_MILLISECONDS):
            chunk = b""
            with contextlib.suppress(ConnectionError):
                chunk = os.read(descriptor, 1 << 20)
            if descriptor == line:
                ending, deadline = _ending(chunk), time.monotonic() + _LATE_OUTPUT_SECONDS
            elif chunk:
                outputs[descriptor] += chunk
                if on_output:
                    on_output(chunk)
                continue
            ready.unregister(descriptor)
            awaited.remove(descriptor)
    return ending


def _ending(answer: bytes) -> tuple[int, bool]:
    # No answer means that the keeper was killed, and the program with it.
    number, more = marshal.loads(answer) if answer else (-9, False)
    if isinstance(more, bytes):
        raise OSError(number, os.strerror(number), os.fsdecode(more))
    return number, more
