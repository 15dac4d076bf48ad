"""Hands a command to the workspace's resident process, starting one if need be.

Importing `socket` or `signal` would take longer than a build that has nothing to do, so this uses the C
modules behind them.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

from pybuild.daemon import protocol
from pybuild.daemon.heritage import control_groups, heritage

_MOST_DEATHS, _MOST_FAILED_STARTS = 2, 6
_INTERRUPTED, _INTERNAL = 8, 37
_START = (
    "import os, sys; os.setsid(); sys.path[:0] = {sys.argv[1]} - {*sys.path}; "
    "from pybuild.daemon.server import serve; serve(*sys.argv[2:])"
)


def send_command(workspace: str, output_base: str, argv: list[str], start: bool) -> object:
    """The exit code, or the fields of a `Launch`. None if there is no server to be had."""
    umask = os.umask(0o022)
    os.umask(umask)
    environment = dict(os.environ)
    inherited = heritage(environment)
    identity = (protocol.VERSION, inherited, control_groups())
    request = marshal.dumps((identity, argv, os.getcwd(), environment, umask))
    deaths = failed_starts = 0
    unfit = None
    while deaths < _MOST_DEATHS and failed_starts < _MOST_FAILED_STARTS:
        try:
            connection, server, is_new = _connect(workspace, output_base, inherited if start else None, unfit)
        except OSError:
            return None
        stage, answer = _exchange(connection, request)
        if answer not in (None, protocol.RESTART):
            return answer
        unfit = server
        if answer is None and stage == protocol.STARTED:
            deaths += 1
        # Any number of servers may end for the commands that are ahead in the queue.
        elif is_new and stage != protocol.QUEUED:
            failed_starts += 1
    sys.stderr.write(f"ERROR: the resident process ended unexpectedly; see {output_base}/{protocol.LOG}\n")
    return _INTERNAL


def has_server(output_base: str) -> bool:
    """One that was killed counts too."""
    return os.path.exists(f"{output_base}/{protocol.SOCKET}")


def warm_up(workspace: str, output_base: str, argv: list[str]) -> None:
    """Starts a server that loads what this build needs, and does not wait for it."""
    try:  # noqa: SIM105
        _connect(workspace, output_base, heritage(dict(os.environ)), None, *argv)[0].close()
    except OSError:
        pass


def _connect(
    workspace: str, output_base: str, inherited: str | None, unfit: object, *warm_up: str
) -> tuple[_socket.socket, object, bool]:
    """A connection, what tells its server from others, and whether that was started for it.

    It starts a server only if it is given a heritage for it, and does not ask the `unfit` one again.
    """
    is_new = False
    if inherited and not os.path.isdir(output_base):
        os.makedirs(output_base, 0o700, exist_ok=True)
    folder = os.open(output_base, os.O_RDONLY | os.O_DIRECTORY)
    # A socket's address is too short for a long path.
    address = f"/proc/self/fd/{folder}/{protocol.SOCKET}"
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        server = _server_at(address)
        if unfit or (connection.connect_ex(address) and inherited):
            import fcntl

            fcntl.flock(folder, fcntl.LOCK_EX)
            if unfit and _server_at(address) == unfit:
                _remove(address)
            if connection.connect_ex(address) and inherited:
                _start_server(workspace, output_base, address, inherited, *warm_up)
                connection.connect(address)
                is_new = True
            server = _server_at(address)
        connection.getpeername()
    finally:
        os.close(folder)
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    if int.from_bytes(credentials[4:8], sys.byteorder) != os.geteuid():
        raise PermissionError
    return connection, server, is_new


def _server_at(address: str) -> object:
    try:
        status = os.stat(address)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_ctime_ns


def _remove(address: str) -> None:
    # A server that ends removes it too.
    try:  # noqa: SIM105
        os.unlink(address)
    except FileNotFoundError:
        pass


def _start_server(workspace: str, output_base: str, address: str, inherited: str, *warm_up: str) -> None:
    _remove(address)
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(address)
    os.chmod(address, 0o600)
    listener.listen(64)
    log = (f"{output_base}/{protocol.LOG}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    told = {
        protocol.STARTER_VARIABLE: f"{os.getpid()} {inherited}",
        protocol.WARM_UP_VARIABLE: marshal.dumps(warm_up).hex(),
    }
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-c", _START, os.path.dirname(protocol.PACKAGE), workspace, output_base],
        os.environ | told,
        file_actions=[
            (os.POSIX_SPAWN_DUP2, listener.fileno(), protocol.LISTENER_DESCRIPTOR),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 1, *log),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ],
    )
    listener.close()


def _exchange(connection: _socket.socket, request: bytes) -> tuple[bytes, object]:
    """The last stage that the command reached, and the answer; None if there is none that can be read."""
    interrupts: list[None] = []

    def interrupt(*_: object) -> None:
        interrupts.append(None)
        # The server sees the connection end, and does not wait long for a command that will not stop.
        if len(interrupts) > 1:
            os._exit(_INTERRUPTED)
        connection.send(b"!")

    previous = _signal.signal(_signal.SIGINT, interrupt)
    streams = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in (1, 2))
    received = b""
    try:
        length = len(request).to_bytes(protocol.LENGTH_BYTES, "little")
        connection.sendmsg([length], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        connection.sendall(request)
        while chunk := connection.recv(1 << 16):
            received += chunk
    except OSError:
        pass  # The server has ended.
    finally:
        _signal.signal(_signal.SIGINT, previous)
        connection.close()
    stage, answer = _read(received)
    return stage, _INTERRUPTED if interrupts and answer in (None, protocol.RESTART) else answer


def _read(received: bytes) -> tuple[bytes, object]:
    if not received.startswith(protocol.QUEUED):
        return b"", None
    stage = protocol.STARTED if received[1:2] == protocol.STARTED else protocol.QUEUED
    try:
        answer = marshal.loads(received[2 if stage == protocol.STARTED else 1 :])
    except (EOFError, ValueError, TypeError):
        return stage, None
    match answer:
        case int() | protocol.RESTART | tuple((list(), str(), dict(), str())):
            return stage, answer
    return stage, None
