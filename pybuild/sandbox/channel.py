"""Messages over a pair of pipes, and descriptors over a pair of sockets."""

from __future__ import annotations

import _socket
import errno
import marshal
import os
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEADER = 8
_PIPE_CAPACITY = 1 << 16
_MOST_DESCRIPTORS = 16


class Channel:
    """Nothing is read ahead, so `select` says whether a message is waiting."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming = incoming
        self.outgoing = outgoing

    def send(self, message: Any) -> None:
        """Raises BrokenPipeError if the other end is gone."""
        body = marshal.dumps(message)
        rest = memoryview(len(body).to_bytes(_HEADER) + body)
        while rest:
            rest = rest[os.write(self.outgoing, rest) :]

    def receive(self) -> Any:
        """Raises EOFError if the other end is gone."""
        return marshal.loads(self._read(int.from_bytes(self._read(_HEADER))))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            chunk = os.read(self.incoming, min(size - len(data), _PIPE_CAPACITY))
            if not chunk:
                raise EOFError
            data += chunk
        return data

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self.outgoing)


class Handover:
    """Passes descriptors once, from a child to the process that made this before it forked."""

    def __init__(self) -> None:
        # The module `socket` would slow a worker's start.
        self._taking, self._giving = _socket.socketpair()

    def fileno(self) -> int:
        """What the child must keep open."""
        return self._giving.fileno()

    def give(self, descriptors: list[int]) -> None:
        """Closes them."""
        packed = struct.pack(f"{len(descriptors)}i", *descriptors)
        self._giving.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
        self._giving.close()
        for descriptor in descriptors:
            os.close(descriptor)

    def take(self) -> list[int]:
        """For when the child has said that it gave them."""
        room = _socket.CMSG_SPACE(_MOST_DESCRIPTORS * struct.calcsize("i"))
        _, parts, flags, _ = self._taking.recvmsg(1, room, _socket.MSG_CMSG_CLOEXEC)
        self._taking.close()
        self._giving.close()
        if flags & _socket.MSG_CTRUNC:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return [descriptor for (descriptor,) in struct.iter_unpack("i", parts[0][2])]
