"""What the client and the resident process agree on. It is imported at every start, so it imports little.

The client sends one marshalled request with its standard output and error, and then a byte for each Ctrl-C.
The server sends QUEUED, then STARTED when the command's turn comes. It answers with an exit code, a program
to launch, or RESTART, and closes the connection.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

QUEUED, STARTED = b"q", b"s"
RESTART = "restart"
SOCKET = "server.socket"
LOG = "server.log"
LENGTH_BYTES = 4
# The server gets its listening socket from the client that starts it.
LISTENER_DESCRIPTOR = 3
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def identity() -> "tuple[Any, ...]":
    """What a running process cannot take on from a client. If it differs, the server is replaced."""
    settings = sorted(
        item for item in os.environ.items() if item[0].startswith("PYBUILD_") or item[0] == "HOME"
    )
    namespaces = [os.stat(f"/proc/self/ns/{name}").st_ino for name in ("mnt", "net", "user")]
    return (
        sys.executable,
        PACKAGE,
        settings,
        os.getgid(),
        os.getgroups(),
        namespaces,
        sorted(os.sched_getaffinity(0)),
    )
