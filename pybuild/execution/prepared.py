"""What shortcuts have prepared, kept in the execution root under a limit. Losing it costs only time."""

import contextlib
import json
import os
from typing import NamedTuple

import xxhash

from pybuild.api.file import OUTPUT_ROOT
from pybuild.execution.reads import Reads
from pybuild.store.content import Blob
from pybuild.store.materialize import write_whole
from pybuild.store.removal import remove

_FOLDER = f"{OUTPUT_ROOT}/_shortcuts"
MOST_BYTES = 1 << 30
_BLOCK = 4096


class Prepared(NamedTuple):
    """The result of a step `prepare`."""

    # It holds for as long as the step's key, given these reads, is this one.
    key: str
    reads: Reads
    # By their paths. There are none if the step failed, or its outputs have been of no use.
    outputs: dict[str, Blob]
    # As `SpawnResult` has them.
    opened: frozenset[str] | None = None
    had_host: bool = False
    # Why the step declined, if it did.
    reason: str = ""


class Shelf:
    """The folder of one action."""

    def __init__(self, exec_root: str, action_path: str) -> None:
        self.folder = f"{_FOLDER}/{xxhash.xxh3_64_hexdigest(os.fsencode(action_path))}"
        self._place = f"{exec_root}/{self.folder}"

    def exists(self) -> bool:
        return os.path.isdir(self._place)

    def get(self) -> Prepared | None:
        try:
            with open(f"{self._place}/prepared", "rb") as file:
                key, note, outputs, opened, had_host, reason = json.load(file)
            reads = Reads.decode(bytes.fromhex(note))
            blobs = {path: Blob(*blob) for path, blob in outputs.items()}
            return reads and Prepared(
                key, reads, blobs, None if opened is None else frozenset(opened), had_host, reason
            )
        except (OSError, ValueError, TypeError, AttributeError):
            return None

    def put(self, prepared: Prepared) -> None:
        key, reads, outputs, opened, *rest = prepared
        plain = [key, reads.encode().hex(), outputs, None if opened is None else sorted(opened), *rest]
        write_whole(f"{self._place}/prepared", json.dumps(plain).encode())

    def clear(self) -> None:
        remove(self._place)

    @property
    def paused(self) -> bool:
        return os.path.exists(f"{self._place}/paused")

    @paused.setter
    def paused(self, value: bool) -> None:
        if value:
            write_whole(f"{self._place}/paused", b"")
        else:
            remove(f"{self._place}/paused")

    def make_room(self) -> None:
        """Removes the shelves that were used longest ago. Each use writes a file, which dates the folder."""
        others = [each for each in os.scandir(os.path.dirname(self._place)) if each.path != self._place]
        total = _size(self._place)
        for other in sorted(others, key=lambda each: -each.stat().st_mtime_ns):
            total += _size(other.path)
            if total > MOST_BYTES:
                remove(other.path)


def _size(folder: str) -> int:
    size = _BLOCK
    # Another command may be replacing its files.
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(folder)):
            size += entry.stat().st_size + _BLOCK
    return size
