"""Files, folder listings and environment variables as values of the engine."""

import operator
import os
from collections.abc import Collection
from enum import Enum

import xxhash

from pybuild.engine.memo import Engine, Key, function_of, memoized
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

    def watch_all_in(self, folder: str) -> None:
        """Like `watch` with `listing`, and a write to any file there counts as a change of the folder too."""
        self.watch(folder, listing=True)

    def lstat(self, path: str) -> os.stat_result:
        """Watches `path`, and then looks at it."""
        return os.lstat(path)

    def poll(self, path: str) -> None:
        """Counts `path` as changed next time, since it depends on something that is not watched."""

    def doubt(self, path: str) -> None:
        """What was just read at `path` could change while its signature does not."""

    def begin_rehearsal(self) -> None:
        """From now on, `changes` has every path that a record of this watcher's own cannot vouch for."""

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
        self._variables: set[str] = set()
        # Every way in which the engine learns of the outside world.
        looks = (self.read, self.listing, self.names, self.status, self.digest, self.kind, self.real_path)
        self._looks = tuple(map(function_of, looks))
        self.readers = (*self._looks, function_of(self.variable))

    @memoized
    def read(self, path: str) -> bytes | None:
        """The bytes of a file, or None if there is none."""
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

    @memoized
    def listing(self, path: str) -> dict[str, Kind]:
        """What a folder holds; nothing if there is no such folder."""
        self._watch(path, listing=True)
        try:
            entries = [entry for entry in os.scandir(path) if entry.path not in self._unlisted]
            if any(map(os.DirEntry.is_symlink, entries)):
                self._watcher.poll(path)
            entries.sort(key=operator.attrgetter("name"))
            return {entry.name: kind for entry in entries if (kind := _kind(entry))}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise UserError(f"cannot list this folder: {error.strerror}", Location(path)) from None

    @memoized
    def names(self, path: str) -> list[str]:
        """Unlike a listing, it has devices and broken links too."""
        self._watch(path, listing=True)
        try:
            return sorted(entry.name for entry in os.scandir(path) if entry.path not in self._unlisted)
        except OSError:
            return []

    @memoized
    def status(self, path: str) -> object:
        """A value that changes whenever the file does."""
        self._watch(path)
        return status_of(path)

    @memoized
    def digest(self, path: str) -> bytes | None:
        """Stands for the content of a file of any size. None if there is no such file."""
        self._watch(path)
        if not os.path.isfile(path):
            return None
        try:
            with open(path, "rb") as file:
                digest = xxhash.xxh3_128()
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
                return digest.digest()
        except OSError as error:
            raise UserError(f"cannot read this file: {error.strerror}", Location(path)) from None

    @memoized
    def kind(self, path: str) -> Kind | None:
        """What a path leads to, if anything."""
        self._watch(path)
        if os.path.isdir(path):
            return Kind.LINKED_FOLDER if os.path.islink(path) else Kind.FOLDER
        return Kind.FILE if os.path.exists(path) else None

    @memoized
    def real_path(self, path: str) -> str:
        self._watch(path)
        return os.path.realpath(path)

    @memoized
    def variable(self, name: str) -> str | None:
        self._variables.add(name)
        return os.environ.get(name)

    def path_of(self, key: Key) -> str | None:
        """The path that a key looks at, if it is one of these readers'."""
        return key[1] if key[0] in self._looks else None

    def refresh(self, changed: Collection[str] | None) -> None:
        self._reread(list(self._paths) if changed is None else [p for p in changed if p in self._paths])
        for name in self._variables:
            self._engine.reread((function_of(self.variable), name))

    def refresh_below(self, top: str) -> None:
        """For a file or folder that this command may have made. Call it before anything reads there."""
        self._reread([path for path in self._paths if path == top or path.startswith(top + "/")])

    def _reread(self, paths: list[str]) -> None:
        for path in paths:
            for function in self._looks:
                self._engine.reread((function, path))

    def _watch(self, path: str, listing: bool = False) -> None:
        self._paths.add(path)
        self._watcher.watch(path, listing)


def signature(status: os.stat_result) -> tuple[int, ...]:
    """Differs after any write. The time of change is in it since, unlike the other, it cannot be set back."""
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def status_of(path: str) -> object:
    try:
        return signature(os.stat(path))
    except OSError:
        return None


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    try:
        if entry.is_dir():
            return Kind.LINKED_FOLDER if entry.is_symlink() else Kind.FOLDER
        return Kind.FILE if entry.is_file() else None
    except OSError:
        return None
