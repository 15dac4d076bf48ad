"""What a cache server can do, whichever protocol it speaks."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from pybuild.remote.messages import Message

# Gives a blob's bytes from their start, as often as it is called.
Chunks = Callable[[], Iterator[bytes]]


class Digest(NamedTuple):
    sha256: str
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Digest":
        return cls(hashlib.sha256(data).hexdigest(), len(data))

    @classmethod
    def from_message(cls, message: Message) -> "Digest":
        return cls(message.hash, message.size_bytes)

    def to_message(self) -> Message:
        return {"hash": self.sha256, "size_bytes": self.size}


class Limits(NamedTuple):
    """How much goes into one request. A blob too large for a batch is streamed."""

    batch_bytes: int
    batch_blobs: int
    query_blobs: int


class Transport(Protocol):
    """Each call is one try, checks no content, and raises RemoteUnavailable on failure."""

    def limits(self) -> Limits: ...

    def get_result(self, action: Digest) -> Message | None: ...

    def put_result(self, action: Digest, result: Message) -> None: ...

    def find_missing(self, digests: Sequence[Digest]) -> list[Digest]: ...

    def read_batch(self, digests: Sequence[Digest]) -> dict[Digest, bytes]:
        """Leaves out the blobs that the server lacks."""

    def write_batch(self, blobs: dict[Digest, bytes]) -> None: ...

    def read_stream(self, digest: Digest, offset: int) -> Iterator[bytes]:
        """Ends early if the server lacks the blob."""

    def write_stream(self, digest: Digest, chunks: Chunks) -> None:
        """An exception from `chunks` abandons the write, and is passed on."""

    def doubt(self) -> str:
        """What is suspicious about all the answers together, though none was a failure; "" if nothing."""

    def close(self) -> None:
        """Also fails the calls that are under way."""
