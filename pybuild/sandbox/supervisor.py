"""The process inside the sandbox: it runs one command at a time, and ends whatever that leaves."""

from __future__ import annotations

import os
import select
import time

from pybuild.sandbox.launch import Job, start
from pybuild.sandbox.persistent import PersistentWorker
from pybuild.sandbox.without_bash import Shell
from pybuild.system.children import end_children
from pybuild.system.quick_imports import signal, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.channel import Channel
    from pybuild.sandbox.launch import Running
    from pybuild.sandbox.protocol import Command, Ending

CANNOT_START = 127
# Head and tail leave room in 16 MiB for pybuild's own lines.
_LOG_HALF = (8 << 20) - (32 << 10)
_LONGEST_POLL = 3600.0
# A program may send these to its parent or its group. They end Bash, which outlives the next two.
_ENDS_A_SHELL = (signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_SPARES_A_SHELL = (signal.SIGINT, signal.SIGQUIT)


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
        self.add(chunk)
        return bool(chunk)

    def add(self, chunk: bytes) -> None:
        if self._stream and chunk:
            self._stream.send(chunk)
        self._tail += chunk
        if len(self._tail) > _LOG_HALF and not self._head:
            self._head = bytes(self._tail[:_LOG_HALF])
            del self._tail[:_LOG_HALF]
        if (excess := len(self._tail) - _LOG_HALF) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def text(self) -> bytes:
        gap = b"\npybuild: %d bytes of output left out\n" % self._dropped if self._dropped else b""
        return self._head + gap + self._tail


class _Signalled(Exception):
    """With the number of a signal that would have ended Bash."""


class Supervisor:
    def __init__(self, channel: Channel, exec_root: str) -> None:
        self._channel = channel
        self._exec_root = exec_root
        # SIGCHLD makes this pipe readable.
        self._exits, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        os.setpgid(0, 0)
        self._received: list[int] = []
        for number in (*_ENDS_A_SHELL, *_SPARES_A_SHELL):
            signal.signal(number, lambda number, frame: self._received.append(number))
        self._shell = Shell(self._received)
        self._persistent: PersistentWorker | None = None
        self._poll = select.poll()
        self._poll.register(self._exits, select.POLLIN)
        self._poll.register(channel.incoming, select.POLLIN)

    def run(self, command: Command) -> Ending:
        """Raises EOFError if the worker goes away meanwhile."""
        if command["worker"]:
            return self._ask_persistent_worker(command["env"], *command["worker"][1:])
        started, timeout = time.monotonic(), command["timeout"]
        self._received.clear()
        log = _Log(self._channel if command["streamed"] else None)
        pipe, pipe_input = os.pipe()
        os.set_blocking(pipe, False)
        self._poll.register(pipe, select.POLLIN)
        running = self._start(command, pipe_input)
        try:
            deadline = None if timeout is None else started + timeout
            try:
                exit_code, last_words = self._follow(running, pipe, log, deadline, command["grace_seconds"])
            finally:
                end_children()
            while log.read(pipe):
                pass
            log.add(last_words)
        finally:
            running.close()
            self._poll.unregister(pipe)
            os.close(pipe)
            # Open until now, so that the command's exit wakes this process once, not twice.
            os.close(pipe_input)
        return {
            "exit_code": -signal.SIGKILL if exit_code is None else exit_code,
            "log": log.text(),
            "seconds": time.monotonic() - started,
            "timed_out": exit_code is None,
        }

    def _start(self, command: Command, log: int) -> Running:
        try:
            os.chdir(f"{self._exec_root}/{command['cwd']}")
            if command["script"]:
                return (yield from self._shell.run(command["script"], command, log))
            (status,) = yield Job([start(command["argv"], command["env"], 0, log, log)])
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            return CANNOT_START, os.fsencode(f"pybuild: cannot run {command['argv'][0]}: {reason}\n")
        return os.waitstatus_to_exitcode(status), b""

    def _follow(
        self, running: Running, pipe: int, log: _Log, deadline: float | None, grace_seconds: float
    ) -> tuple[int | None, bytes]:
        """The exit code, or None after a timeout, and last words for the log."""
        try:
            job = next(running)
            while (statuses := self._wait(job, pipe, log, deadline)) is not None:
                job = running.send(statuses)
        except StopIteration as stop:
            ending: tuple[int, bytes] = stop.value
            return ending
        except _Signalled as signalled:
            return -signalled.args[0], b""
        except EOFError:
            self._poll.unregister(self._channel.incoming)
            self._ask_to_end(job, pipe, log, grace_seconds)
            log.read(pipe)
            raise
        self._ask_to_end(job, pipe, log, grace_seconds)
        return None, b""

    def _ask_persistent_worker(
        self, env: dict[str, str], argv: tuple[str, ...], is_json: bool, request: bytes
    ) -> Ending:
        started, response = time.monotonic(), None
        try:
            os.chdir(self._exec_root)
            self._persistent = self._persistent or PersistentWorker(
                lambda *streams: start(argv, env, *streams)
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

    def _ask_to_end(self, job: Job, pipe: int, log: _Log, seconds: float) -> None:
        if seconds:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(0 if job.under_supervisor else job.processes[0], signal.SIGTERM)
            with suppress(_Signalled):
                self._wait(job, pipe, log, time.monotonic() + seconds)

    def _wait(self, job: Job, pipe: int, log: _Log, deadline: float | None) -> list[int] | None:
        """Their statuses, or None at the deadline."""
        statuses: dict[int, int] = {}
        while (left := _LONGEST_POLL if deadline is None else deadline - time.monotonic()) > 0:
            self._check_signals(job)
            for ready, _ in self._poll.poll(min(left, _LONGEST_POLL) * 1000):
                if ready == pipe:
                    log.read(pipe)
                elif ready == self._exits:
                    os.read(self._exits, 4096)
                    while (exited := os.waitpid(-1, os.WNOHANG))[0]:
                        if exited[0] in job.processes:
                            statuses[exited[0]] = exited[1]
                        if len(statuses) == len(job.processes):
                            self._check_signals(job)
                            return [statuses[process] for process in job.processes]
                else:
                    raise EOFError
        return None

    def _check_signals(self, job: Job) -> None:
        for number in self._received:
            if job.under_supervisor and number in _ENDS_A_SHELL:
                raise _Signalled(number)
