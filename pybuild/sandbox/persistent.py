"""A persistent worker, as the supervisor that started it sees it: requests go in, and responses come out."""

from __future__ import annotations

import os
import select

from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CHUNK = 1 << 16
_KEPT_OF_ERRORS = 16 << 10


class PersistentWorker:
    def __init__(self, start: Callable[[int, int, int], object]) -> None:
        """`start` starts the process with this standard input, output and error."""
        (requests, self._requests), (self._responses, responses), (self._errors, errors) = (
            os.pipe() for _ in range(3)
        )
        try:
            start(requests, responses, errors)
        finally:
            for descriptor in (requests, responses, errors):
                os.close(descriptor)
        os.set_blocking(self._requests, False)
        # The end of what it has written to standard error.
        self.errors = b""

    def ask(self, request: bytes, is_json: bool, interruption: int) -> bytes | None:
        """The response; None if the worker ends first. Raises EOFError once `interruption` is readable."""
        unsent, received = memoryview(request), b""
        sources = [self._errors, self._responses, interruption]
        while not (_is_whole_json(received) if is_json else _is_whole_message(received)):
            readable, writable, _ = select.select(sources, [self._requests] if unsent else [], [])
            if interruption in readable:
                raise EOFError
            if writable:
                try:
                    unsent = unsent[os.write(self._requests, unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
            if self._errors in readable:
                if not (chunk := os.read(self._errors, _CHUNK)):
                    sources.remove(self._errors)
                self.errors = (self.errors + chunk)[-_KEPT_OF_ERRORS:]
            elif self._responses in readable:
                if not (chunk := os.read(self._responses, _CHUNK)):
                    return None
                received += chunk
        return received

    def close(self) -> None:
        for descriptor in (self._requests, self._responses, self._errors):
            with suppress(OSError):
                os.close(descriptor)


def _is_whole_message(data: bytes) -> bool:
    """A message follows its length. One that starts with no field of a response is not waited for."""
    length = 0
    for position, byte in enumerate(data[:10]):
        length |= (byte & 127) << 7 * position
        if byte < 128:
            body = data[position + 1 :]
            return len(body) >= length or (bool(body) and body[0] not in b"\x08\x12\x18\x20")
    return len(data) >= 10


def _is_whole_json(data: bytes) -> bool:
    """What does not start as an object counts as whole, since waiting for more would not help."""
    text = data.strip()
    if not text.startswith(b"{"):
        return bool(text)
    outside_strings = b"".join(text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    return outside_strings.count(b"{") <= outside_strings.count(b"}")
