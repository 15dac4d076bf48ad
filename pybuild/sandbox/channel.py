"""Messages over a pair of pipes."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEADER = 8
_PIPE_CAPACITY = 1 << 16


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
