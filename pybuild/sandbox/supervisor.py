"""The process inside the sandbox: it runs one command at a time, and ends whatever that leaves."""

from __future__ import annotations

import errno
import os
import select
import time

from pybuild.sandbox.persistent import PersistentWorker
from pybuild.system.children import end_children
from pybuild.system.quick_imports import signal, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.channel import Channel
    from pybuild.sandbox.protocol import Command, Ending

CANNOT_START = 127
# Head and tail leave room in 16 MiB for pybuild's own lines.
_LOG_HALF = (8 << 20) - (32 << 10)
_LONGEST_POLL = 3600.0


class _Log:
    def __init__(self, stream: Channel | None) -> None:
        self._stream = stream
        self._head = b""
        self._tail = bytearray()
        self._dropped = 0

    def read(self, pipe: int) -> bool:
        """Takes in one chunk. False when there is no more for now."""
        try:
            chunk = os.read(pipe, 1 << 16)
        except BlockingIOError:
            return False
        if self._stream and chunk:
            self._stream.send(chunk)
        self._tail += chunk
        if len(self._tail) > _LOG_HALF and not self._head:
            self._head = bytes(self._tail[:_LOG_HALF])
            del self._tail[:_LOG_HALF]
        if (excess := len(self._tail) - _LOG_HALF) > 0:
            del self._tail[:excess]
            self._dropped += excess
        return bool(chunk)

    def text(self) -> bytes:
        gap = b"\npybuild: %d bytes of output left out\n" % self._dropped if self._dropped else b""
        return self._head + gap + self._tail


class Supervisor:
    def __init__(self, channel: Channel, exec_root: str) -> None:
        self._channel = channel
        self._exec_root = exec_root
        # SIGCHLD makes this pipe readable.
        self._exits, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        self._persistent: PersistentWorker | None = None
        self._poll = select.poll()
        self._poll.register(self._exits, select.POLLIN)
        self._poll.register(channel.incoming, select.POLLIN)

    def run(self, command: Command) -> Ending:
        """Raises EOFError if the worker goes away meanwhile."""
        if command["worker"]:
            return self._ask_persistent_worker(command["env"], *command["worker"][1:])
        started = time.monotonic()
        pipe, pipe_input = os.pipe()
        try:
            try:
                os.chdir(f"{self._exec_root}/{command['cwd']}")
                process = _start(command["argv"], command["env"], 0, pipe_input, pipe_input)
            except (OSError, ValueError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                line = os.fsencode(f"pybuild: cannot run {command['argv'][0]}: {reason}\n")
                return {"exit_code": CANNOT_START, "log": line, "seconds": 0.0, "timed_out": False}
            log, timeout = _Log(self._channel if command["streamed"] else None), command["timeout"]
            os.set_blocking(pipe, False)
            self._poll.register(pipe, select.POLLIN)
            try:
                exit_code = self._wait(process, pipe, log, None if timeout is None else started + timeout)
                if exit_code is None:
                    self._ask_to_end(process, pipe, log, command["grace_seconds"])
            except EOFError:
                self._poll.unregister(self._channel.incoming)
                self._ask_to_end(process, pipe, log, command["grace_seconds"])
                log.read(pipe)
                raise
            finally:
                self._poll.unregister(pipe)
                end_children()
            while log.read(pipe):
                pass
            return {
                "exit_code": -signal.SIGKILL if exit_code is None else exit_code,
                "log": log.text(),
                "seconds": time.monotonic() - started,
                "timed_out": exit_code is None,
            }
        finally:
            os.close(pipe)
            # Open until now, so that the command's exit wakes this process once, not twice.
            os.close(pipe_input)

    def _ask_persistent_worker(
        self, env: dict[str, str], argv: tuple[str, ...], is_json: bool, request: bytes
    ) -> Ending:
        started, response = time.monotonic(), None
        try:
            os.chdir(self._exec_root)
            self._persistent = self._persistent or PersistentWorker(
                lambda *streams: _start(argv, env, *streams)
            )
            response = self._persistent.ask(request, is_json, self._channel.incoming)
            log = b"" if response else self._persistent.errors
        except (OSError, ValueError) as error:
            log = os.fsencode(str(error))
        if response is None:
            if self._persistent:
                self._persistent.close()
            self._persistent = None
            end_children()
        seconds = time.monotonic() - started
        return {"exit_code": 0, "log": log, "seconds": seconds, "timed_out": False, "response": response}

    def _ask_to_end(self, process: int, pipe: int, log: _Log, seconds: float) -> None:
        if seconds:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process, signal.SIGTERM)
            self._wait(process, pipe, log, time.monotonic() + seconds)

    def _wait(self, process: int, pipe: int, log: _Log, deadline: float | None) -> int | None:
        while (left := _LONGEST_POLL if deadline is None else deadline - time.monotonic()) > 0:
            for ready, _ in self._poll.poll(min(left, _LONGEST_POLL) * 1000):
                if ready == pipe:
                    log.read(pipe)
                elif ready == self._exits:
                    os.read(self._exits, 4096)
                    while (exited := os.waitpid(-1, os.WNOHANG))[0]:
                        if exited[0] == process:
                            return os.waitstatus_to_exitcode(exited[1])
                else:
                    raise EOFError
        return None


def _start(argv: tuple[str, ...], env: dict[str, str], *streams: int) -> int:
    """`streams` become its standard input, output and error."""

    def spawn(path: str, arguments: tuple[str, ...]) -> int:
        return os.posix_spawn(
            path,
            arguments,
            env,
            file_actions=[(os.POSIX_SPAWN_DUP2, own, its) for its, own in enumerate(streams) if own != its],
            # Not setsid, which conda-forge's Python lacks. The worker has a session of its own already.
            setpgroup=0,
            # Python ignores these, and a command would inherit that.
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )

    program = argv[0] if "/" in argv[0] else _look_up(argv[0], env.get("PATH"))
    try:
        return spawn(program, argv)
    except OSError as error:
        if error.errno == errno.ENOEXEC and _is_text(program):
            return spawn("/bin/sh", ("/bin/sh", "--", program, *argv[1:]))
        if error.errno == errno.ENOENT and os.path.exists(program):
            raise OSError(error.errno, "its interpreter or dynamic loader is missing") from None
        raise


def _look_up(name: str, search_path: str | None) -> str:
    if search_path is None:
        raise OSError(errno.ENOENT, "the action has no PATH")
    for folder in search_path.split(":"):
        program = f"{folder or '.'}/{name}"
        if os.access(program, os.X_OK) and not os.path.isdir(program):
            return program
    raise OSError(errno.ENOENT, f"not found in PATH={search_path}")


def _is_text(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"\0" not in file.readline(256)
    return False
