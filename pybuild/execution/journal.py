"""What earlier builds in this workspace did, kept in one file to which each build appends."""

import contextlib
import marshal
import os
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import xxhash

from pybuild.store.content import Blob, Content, Link, Tree

_MAGIC = b"pybuild journal 3\n"
# Each batch of changes starts with its length and its checksum.
_FRAME = struct.Struct("<QQ")
_MARSHAL_VERSION = 4


class Record(NamedTuple):
    """The last result of an action."""

    # Covers all declared inputs, and is cheap to compute.
    quick_key: bytes
    # Covers only the inputs that were used. The disk cache knows the result by it.
    shared_key: str
    # Its `Reads`, encoded, and the digest of what they name on the machine, which no other key here covers.
    reads: bytes
    outside: str
    # Each output's path, packed content, and signature on disk; that is None while it is only remote.
    outputs: tuple[tuple[str, Any, Any], ...]
    seconds: float
    ingredients: bytes
    # What the build's handler said of it.
    reusable: bool
    identity: str


_SECONDS = Record._fields.index("seconds")


def pack(content: Content) -> Any:
    return (
        [(path, tuple(entry)) for path, entry in content.entries] if type(content) is Tree else tuple(content)
    )


def unpack(packed: Any) -> Any:
    if type(packed) is list:
        return Tree(tuple((path, unpack(entry)) for path, entry in packed))
    return Blob(*packed) if len(packed) == 3 else Link(*packed)


class Journal:
    """Actions are keyed by their first output's path and sources by their absolute path.

    Nothing in it is believed without a look at the files, so a lost or damaged part costs only time.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._entries: dict[str, Any] = {}
        self._unsaved: dict[str, Any] = {}
        self._written = 0
        self._status: object = "never read"
        # Whether the file ends where a batch does, so that another can follow.
        self._is_whole = False
        # Whether what is put stays in memory.
        self.is_frozen = False

    def get(self, key: str) -> Any:
        return self._entries.get(key)

    def record(self, key: str) -> Record | None:
        entry = self._entries.get(key)
        return Record._make(entry) if entry else None

    def seconds(self, key: str) -> float | None:
        """How long an action last took."""
        entry = self._entries.get(key)
        return entry[_SECONDS] if entry else None

    def put(self, key: str, entry: tuple[Any, ...] | None) -> None:
        self._entries[key] = self._unsaved[key] = entry and tuple(entry)

    def load(self) -> bool:
        """Reads the file unless it is as this process left it, and says whether it did."""
        status = self._file_status()
        if status == self._status:
            return False
        self._entries, self._unsaved, self._written, self._status = {}, {}, 0, status
        self._is_whole = False
        with contextlib.suppress(OSError), open(self._path, "rb") as file:
            for batch in self._batches(memoryview(file.read())):
                self._entries |= batch
                self._written += len(batch)
        return True

    def save(self) -> None:
        if not self._unsaved or self.is_frozen:
            return
        # Most of a long journal has been superseded.
        if not self._is_whole or self._file_status() is None or self._written > 2 * len(self._entries) + 1000:
            self._entries = {key: entry for key, entry in self._entries.items() if entry}
            with open(self._path + ".new", "wb") as file:
                file.write(_MAGIC + _frame(self._entries))
            os.replace(self._path + ".new", self._path)
            self._written = len(self._entries)
        else:
            self._is_whole = False
            with open(self._path, "ab") as file:
                file.write(_frame(self._unsaved))
            self._written += len(self._unsaved)
        self._unsaved, self._status, self._is_whole = {}, self._file_status(), True

    def _batches(self, data: memoryview) -> Iterator[dict[str, Any]]:
        position = len(_MAGIC) if data[: len(_MAGIC)] == _MAGIC else len(data) + 1
        while position + _FRAME.size <= len(data):
            length, checksum = _FRAME.unpack_from(data, position)
            body = data[position + _FRAME.size : position + _FRAME.size + length]
            if xxhash.xxh3_64_intdigest(body) != checksum:
                break
            yield marshal.loads(body)
            position += _FRAME.size + length
        self._is_whole = position == len(data)

    def _file_status(self) -> object:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return (status.st_ino, status.st_size, status.st_ctime_ns)


def _frame(entries: dict[str, Any]) -> bytes:
    body = marshal.dumps(entries, _MARSHAL_VERSION)
    return _FRAME.pack(len(body), xxhash.xxh3_64_intdigest(body)) + body
