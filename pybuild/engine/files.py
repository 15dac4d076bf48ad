"""Files and folder listings as values of the engine."""

import os
from collections.abc import Collection
from enum import Enum

import xxhash

from pybuild.engine.memo import Engine
from pybuild.errors import Location, UserError

MAX_FILE_SIZE = 16 << 20


class Kind(Enum):
    """What a name leads to, after following links."""

    FILE = "file"
    FOLDER = "folder"
    # A link to a folder is listed apart, since a walk may want to leave it alone.
    LINKED_FOLDER = "linked folder"


class Watcher:
    """Says which paths may have changed. This one cannot tell, so everything is looked at again."""

    def watch(self, path: str, listing: bool = False) -> None:
        """Called before each read of `path`; with `listing`, of the names and kinds in that folder."""

    def poll(self, path: str) -> None:
        """Counts `path` as changed next time, since it depends on something that is not watched."""

    def changes(self) -> Collection[str] | None:
        """The watched paths that may have changed since the last call, or None for all of them."""
        return None

    def close(self) -> None: ...


class Files:
    def __init__(self, engine: Engine, watcher: Watcher, unlisted: Collection[str]) -> None:
        """No listing has the paths in `unlisted`, so their coming and going changes nothing."""
        self._unlisted = unlisted
        self._engine = engine
        self._watcher = watcher
        self._paths: set[str] = set()
        self._readers = (self._read, self._list, self._status)

    def read(self, path: str) -> bytes | None:
        """The bytes of a file, or None if there is none."""
        data: bytes | None = self._engine.get(self._read, path)
        return data

    def listing(self, path: str) -> dict[str, Kind]:
        """What a folder holds; nothing if there is no such folder."""
        entries: dict[str, Kind] = self._engine.get(self._list, path)
        return entries

    def status(self, path: str) -> object:
        """A value that changes whenever the file does."""
        return self._engine.get(self._status, path)

    def refresh(self, changed: Collection[str] | None) -> None:
        for path in list(self._paths) if changed is None else [p for p in changed if p in self._paths]:
            for function in self._readers:
                self._engine.reread((function, path))

    def summary(self) -> list[tuple[int, str, bytes]]:
        """A digest of each thing that has been read."""
        return [
            (number, path, _digest(value))
            for path in self._paths
            for number, function in enumerate(self._readers)
            for value in self._engine.peek((function, path))
        ]

    def still_as(self, summary: list[tuple[int, str, bytes]]) -> bool:
        return all(_digest(self._engine.get(self._readers[n], path)) == known for n, path, known in summary)

    def _watch(self, path: str, listing: bool = False) -> None:
        self._paths.add(path)
        self._watcher.watch(path, listing)

    def _read(self, path: str) -> bytes | None:
        self._watch(path)
        if not os.path.isfile(path):
            return None
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_SIZE + 1 if os.path.getsize(path) > MAX_FILE_SIZE else -1)
        except OSError as error:
            raise UserError(f"cannot read this file: {error.strerror}", Location(path)) from None
        if len(data) > MAX_FILE_SIZE:
            raise UserError(f"the file is larger than {MAX_FILE_SIZE >> 20} MiB", Location(path))
        return data

    def _list(self, path: str) -> dict[str, Kind]:
        self._watch(path, listing=True)
        try:
            entries = [entry for entry in os.scandir(path) if entry.path not in self._unlisted]
            if any(entry.is_symlink() for entry in entries):
                self._watcher.poll(path)
            return {entry.name: kind for entry in entries if (kind := _kind(entry))}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise UserError(f"cannot list this folder: {error.strerror}", Location(path)) from None

    def _status(self, path: str) -> object:
        self._watch(path)
        try:
            return signature(os.stat(path))
        except OSError:
            return None


def signature(status: os.stat_result) -> tuple[int, ...]:
    """Differs after any write. The time of change is in it since, unlike the other, it cannot be set back."""
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _digest(value: object) -> bytes:
    if isinstance(value, dict):
        value = sorted((name, kind.value) for name, kind in value.items())
    return xxhash.xxh3_128_digest(b"=" + value if isinstance(value, bytes) else ascii(value).encode())


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    try:
        if entry.is_dir():
            return Kind.LINKED_FOLDER if entry.is_symlink() else Kind.FOLDER
        return Kind.FILE if entry.is_file() else None
    except OSError:
        return None
