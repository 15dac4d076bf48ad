"""What a file holds, named by SHA-256, and what an action gave."""

import hashlib
import os
import stat
from typing import NamedTuple

import xxhash

_CHUNK = 1 << 20


class Blob(NamedTuple):
    """A regular file."""

    sha256: str
    size: int
    executable: bool


class Link(NamedTuple):
    """A symbolic link, kept as its text."""

    target: str


class Tree(NamedTuple):
    """A directory: everything below it, sorted by relative path. Empty folders are not kept."""

    entries: tuple[tuple[str, Blob | Link], ...]


Content = Blob | Link | Tree


class ActionResult(NamedTuple):
    """A successful action: its outputs by exec path, what it printed, and how long it ran."""

    outputs: dict[str, Content]
    log: bytes
    seconds: float


def blob_of_bytes(data: bytes, executable: bool = False) -> Blob:
    return Blob(hashlib.sha256(data).hexdigest(), len(data), executable)


def blob_of_file(path: str) -> Blob:
    # O_NONBLOCK keeps a named pipe from hanging the build.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        digest, size = hashlib.sha256(), 0
        while chunk := os.read(descriptor, _CHUNK):
            digest.update(chunk)
            size += len(chunk)
        return Blob(digest.hexdigest(), size, bool(os.fstat(descriptor).st_mode & stat.S_IXUSR))
    finally:
        os.close(descriptor)


def token(content: Content) -> str:
    """A short text that differs for different content. That of a folder is not for shared keys."""
    if isinstance(content, Blob):
        return content.sha256 + "x" if content.executable else content.sha256
    if isinstance(content, Link):
        return f"-> {content.target}"
    return xxhash.xxh3_128_hexdigest(ascii(content).encode())
