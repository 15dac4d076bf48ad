"""The resident process: one session, kept alive and lent to one client at a time."""

import contextlib
import gc
import marshal
import os
import socket
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, NoReturn

from pybuild import programs
from pybuild.daemon import protocol
from pybuild.daemon.host import ENCODING, UNENCODABLE, Host
from pybuild.daemon.origin import Origin
from pybuild.daemon.watchdog import resident_bytes
from pybuild.daemon.watcher import new_watcher
from pybuild.errors import ExitCode
from pybuild.quick import may_be_quick
from pybuild.session import WAITING

_TICK_SECONDS = 5.0
# How long a command may go on after its client has gone.
_GRACE_SECONDS = 5.0
_MIN_MEMORY_LIMIT = 1 << 30


class _Request(NamedTuple):
    # The protocol's version, and the client's heritage and control groups.
    identity: tuple[int, str, bytes]
    argv: list[str]
    cwd: str
    environment: dict[str, str]
    umask: int
    # The client's id, which the kernel gives.
    process: int


def serve(workspace: str, output_base: str) -> NoReturn:
    # Whatever else the first client had open, such as a pipe that someone waits on, must not be held.
    os.closerange(protocol.LISTENER_DESCRIPTOR + 1, os.sysconf("SC_OPEN_MAX"))
    # The command line of a build that has had a quick answer, in this folder.
    warm_up = marshal.loads(bytes.fromhex(os.environ.pop(protocol.WARM_UP_VARIABLE)))
    cwd = os.getcwd() if warm_up else ""
    os.chdir("/")
    listener = socket.socket(fileno=protocol.LISTENER_DESCRIPTOR)
    listener.set_inheritable(False)
    server = _Server(workspace, f"{output_base}/{protocol.SOCKET}")
    if warm_up:
        server.warm_up(list(warm_up), cwd)
    server.listen(listener)


class _Server:
    def __init__(self, workspace: str, address: str) -> None:
        self._workspace = workspace
        self._address = address
        self._inode = _inode(address)
        self._origin = Origin()
        self._idle_seconds = float(os.environ.get("PYBUILD_IDLE_SECONDS", 3 * 3600))
        self._memory_limit = int(os.environ.get("PYBUILD_MAX_MEMORY", 0))
        self._largest_growth = 0
        self._host = Host(new_watcher)
        # The engine's thread. `_busy` is held while a client has it.
        self._thread = ThreadPoolExecutor(1)
        self._busy = threading.Lock()
        self._last_used = time.monotonic()
        self._warming_up: Future[None] | None = None
        # The last build that succeeded, and whether it wrote to a terminal.
        self._last_build: tuple[_Request, bool] | None = None

    def warm_up(self, argv: list[str], cwd: str) -> None:
        umask = os.umask(0o022)
        os.umask(umask)
        request = _Request((protocol.VERSION, "", b""), argv, cwd, dict(os.environ), umask, 0)

        def load() -> None:
            before = resident_bytes()
            with _unseen(request):
                self._host.warm_up(argv, lambda _: self._exit(stuck=True), self._workspace)
            self._largest_growth = resident_bytes() - before
            if not self._host.interrupted.is_set():
                self._host.prepare()

        self._warming_up = self._thread.submit(self._tidy, load)

    def listen(self, listener: socket.socket) -> NoReturn:
        listener.settimeout(min(_TICK_SECONDS, self._idle_seconds))
        while True:
            try:
                connection, _ = listener.accept()
                threading.Thread(target=self._attend, args=(connection,), daemon=True).start()
            except TimeoutError:
                if self._busy.acquire(blocking=False):
                    idle = time.monotonic() - self._last_used > self._idle_seconds
                    if idle or _inode(self._address) != self._inode or not os.path.isdir(self._workspace):
                        self._exit()
                    self._thread.submit(self._tidy, self._host.rest)
                    self._busy.release()

    def _attend(self, connection: socket.socket) -> None:
        with (
            connection,
            contextlib.suppress(OSError, EOFError, ValueError, TypeError),
            contextlib.ExitStack() as streams,
        ):
            process, user, _ = struct.unpack(
                "iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            )
            if user != os.geteuid():
                return
            length, descriptors, _, _ = socket.recv_fds(
                connection, protocol.LENGTH_BYTES, 2, socket.MSG_CMSG_CLOEXEC
            )
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
                streams.callback(os.close, descriptor)
            fields = marshal.loads(connection.recv(int.from_bytes(length, "little"), socket.MSG_WAITALL))
            match fields:
                case ((protocol.VERSION, _, _), _, _, _, _) if len(descriptors) == 2:
                    request = _Request._make((*fields, process))
                case _:
                    # Every version takes silence for an ended server, and starts its own.
                    if self._take_turn(connection, descriptors[-1] if descriptors else 2):
                        self._exit()
                    return
            connection.sendall(protocol.QUEUED)
            if not self._take_turn(connection, descriptors[1]):
                connection.sendall(marshal.dumps(int(ExitCode.INTERRUPTED)))
                return
            try:
                self._serve(connection, request, descriptors, streams)
            finally:
                self._last_used = time.monotonic()
                self._busy.release()
                # Closing would not do, while another thread is still reading from it.
                connection.shutdown(socket.SHUT_RDWR)

    def _take_turn(self, connection: socket.socket, stderr: int) -> bool:
        """False if the client gives up first."""
        if self._busy.acquire(timeout=0.1):
            return True
        with contextlib.suppress(OSError):
            os.write(stderr, f"WARNING: {WAITING}\n".encode())
        while not self._busy.acquire(timeout=0.05):
            with contextlib.suppress(BlockingIOError):
                connection.recv(1, socket.MSG_DONTWAIT)
                return False
        return True

    def _serve(
        self,
        connection: socket.socket,
        request: _Request,
        descriptors: list[int],
        streams: contextlib.ExitStack,
    ) -> None:
        connection.sendall(protocol.STARTED)
        if self._warming_up:
            # What it has loaded so far is kept.
            self._host.interrupted.set()
            self._warming_up.result()
            self._warming_up = None
        if not self._origin.suits(request.process, *request.identity[1:]):
            # The client is waiting to start another, and the code on disk may not be this one's.
            self._last_build = None
            self._exit(connection, protocol.RESTART)
        self._host.interrupted.clear()
        finished, changing = threading.Event(), threading.Lock()
        threading.Thread(
            target=self._relay_interrupt, args=(connection, finished, changing), daemon=True
        ).start()
        before = resident_bytes()
        try:
            answer = self._thread.submit(self._run, connection, request, descriptors).result()
        finally:
            with changing:
                finished.set()
            streams.close()
        # One command's growth is the measure of what this workspace really needs.
        memory = resident_bytes()
        self._largest_growth = max(self._largest_growth, memory - before)
        grown = memory > (self._memory_limit or max(_MIN_MEMORY_LIMIT, 3 * self._largest_growth))
        if (
            grown
            or answer == ExitCode.INTERNAL
            or request.argv[:1] == ["shutdown"]
            or _inode(self._address) != self._inode
        ):
            self._exit(connection, answer)
        self._thread.submit(self._tidy, self._host.prepare)
        connection.sendall(marshal.dumps(answer))

    def _relay_interrupt(
        self, connection: socket.socket, finished: threading.Event, changing: threading.Lock
    ) -> None:
        while not finished.is_set():
            try:
                present = connection.recv(1)
            except OSError:
                present = b""
            with changing:
                if not finished.is_set():
                    self._host.interrupted.set()
            # A runaway Starlark loop cannot be interrupted.
            if not present and not finished.wait(_GRACE_SECONDS):
                os._exit(ExitCode.INTERRUPTED)

    def _run(self, connection: socket.socket, request: _Request, descriptors: list[int]) -> Any:
        with _as_client(request, descriptors):
            result = self._host.run(
                request.argv, lambda code: self._exit(connection, int(code), stuck=True), request.process
            )
        if may_be_quick(request.argv) or result == ExitCode.INTERNAL:
            self._last_build = (request, os.isatty(descriptors[1])) if result == ExitCode.SUCCESS else None
        return int(result) if isinstance(result, int) else tuple(result)

    def _tidy(self, work: Callable[[], None]) -> None:
        """What the next command would otherwise start with, such as hearing of the build's own writes."""
        try:
            work()
        except Exception:
            # Changes may have been taken from the watcher and not acted on.
            os._exit(ExitCode.INTERNAL)
        gc.collect(1)

    def _close(self) -> None:
        try:
            if self._last_build and os.path.isdir(self._last_build[0].cwd):
                request, is_terminal = self._last_build
                with _unseen(request):
                    self._host.leave_record(request.argv, is_terminal)
        finally:
            self._host.close()

    def _exit(
        self, connection: socket.socket | None = None, answer: Any = None, stuck: bool = False
    ) -> NoReturn:
        try:
            if _inode(self._address) == self._inode:
                os.unlink(self._address)
            # The session is the engine thread's, which is stuck if the watchdog has given up on it.
            if not stuck:
                self._thread.submit(self._close).result()
            if connection:
                connection.sendall(marshal.dumps(answer))
        finally:
            os._exit(0)


@contextlib.contextmanager
def _as_client(request: _Request, descriptors: list[int]) -> Iterator[None]:
    if os.environ != request.environment:
        os.environ.clear()
        os.environ.update(request.environment)
    # Each remembers its first look at the environment.
    time.tzset()
    tempfile.tempdir = None
    if os.umask(request.umask) != request.umask:
        programs.close()
    os.chdir(request.cwd)
    own = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = (
        open(descriptor, "w", encoding=ENCODING, errors=UNENCODABLE, closefd=False)  # noqa: SIM115
        for descriptor in descriptors
    )
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.close()
        sys.stdout, sys.stderr = own
        os.chdir("/")


@contextlib.contextmanager
def _unseen(request: _Request) -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere, _as_client(request, [nowhere.fileno()] * 2):
        yield


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
