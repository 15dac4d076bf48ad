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
    request = marshal.dumps((protocol.identity(), argv, os.getcwd(), dict(os.environ), umask))
    deaths = failed_starts = 0
    while deaths < _MOST_DEATHS and failed_starts < _MOST_FAILED_STARTS:
        try:
            connection, is_new = _connect(workspace, output_base, start)
        except OSError:
            return None
        stage, answer = _exchange(connection, request)
        if answer not in (None, protocol.RESTART):
            return answer
        if answer is None and stage == protocol.STARTED:
            deaths += 1
        # Any number of servers may end for the commands that are ahead in the queue.
        elif is_new and stage != protocol.QUEUED:
            failed_starts += 1
    sys.stderr.write(f"ERROR: the resident process ended unexpectedly; see {output_base}/{protocol.LOG}\n")
    return _INTERNAL


def _connect(workspace: str, output_base: str, start: bool) -> tuple[_socket.socket, bool]:
    """A connection, and whether the server was started for it."""
    is_new = False
    if start and not os.path.isdir(output_base):
        os.makedirs(output_base, 0o700, exist_ok=True)
    folder = os.open(output_base, os.O_RDONLY | os.O_DIRECTORY)
    # A socket's address is too short for a long path.
    address = f"/proc/self/fd/{folder}/{protocol.SOCKET}"
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        if connection.connect_ex(address) and start:
            import fcntl

            fcntl.flock(folder, fcntl.LOCK_EX)
            if connection.connect_ex(address):
                _start_server(workspace, output_base, address)
                connection.connect(address)
                is_new = True
        connection.getpeername()
    finally:
        os.close(folder)
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    if int.from_bytes(credentials[4:8], sys.byteorder) != os.geteuid():
        raise PermissionError
    return connection, is_new


def _start_server(workspace: str, output_base: str, address: str) -> None:
    if os.path.lexists(address):
        os.unlink(address)
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(address)
    os.chmod(address, 0o600)
    listener.listen(64)
    log = (f"{output_base}/{protocol.LOG}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-c", _START, os.path.dirname(protocol.PACKAGE), workspace, output_base],
        os.environ,
        file_actions=[
            (os.POSIX_SPAWN_DUP2, listener.fileno(), protocol.LISTENER_DESCRIPTOR),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 1, *log),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ],
    )
    listener.close()


def _exchange(connection: _socket.socket, request: bytes) -> tuple[bytes, object]:
    """The last stage that the command reached, and the answer; None if the server ended without one."""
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
    stage = protocol.STARTED if received.startswith(protocol.QUEUED + protocol.STARTED) else received[:1]
    answer = received[2:] if stage == protocol.STARTED else received[1:]
    if answer:
        return stage, marshal.loads(answer)
    return stage, _INTERRUPTED if interrupts else None
