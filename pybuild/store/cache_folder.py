"""The disk cache's files: who may write them, how much room they take, and which go first.

Nothing here takes a lock. A file appears by rename, and its modification time says when it was last
used. The ledger lists sizes, one a line: what the last scan found, then what each build added.
"""

import contextlib
import functools
import os
import stat
import threading
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pybuild.store.materialize import TEMPORARY_PREFIX, create_file, temporary_beside

_FORMAT = "pybuild-v1"
_BLOCK = 4096
_READ_SIZE = 1 << 16
# The most that a killed build leaves uncounted until the next scan.
_UNRECORDED_LIMIT = 8 << 20
_BUILDS_BETWEEN_SCANS = 1000
# Freeing more than is needed keeps the next builds from scanning again.
_FILL_AFTER_EVICTION = 0.8
_ABANDONED_SECONDS = 3600


class Usage(NamedTuple):
    """A set of the cache's files. `size` is in bytes, with each file rounded up to whole blocks."""

    results: int
    blobs: int
    size: int
    analyses: int = 0


class _File(NamedTuple):
    last_used: float
    path: str
    size: int


class CacheFolder:
    def __init__(self, root: str) -> None:
        self._root = os.path.abspath(root)
        self._top = f"{self._root}/{_FORMAT}"
        self._ledger = f"{self._top}/ledger"
        self._unrecorded = 0
        self._lock = threading.Lock()

    def path(self, name: str, kind: str) -> str:
        return f"{self._top}/{name[:2]}/{name}.{kind}"

    def read(self, path: str) -> bytes | None:
        """A file's bytes, if it exists. This counts as a use."""
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            chunks = [os.read(descriptor, _READ_SIZE)]
            while len(chunks[-1]) == _READ_SIZE:
                chunks.append(os.read(descriptor, _READ_SIZE))
            self.touch(descriptor)
            return b"".join(chunks)
        finally:
            os.close(descriptor)

    def touch(self, file: str | int) -> bool:
        """Marks a file as just used; false if it is not there or not ours to mark."""
        try:
            os.utime(file)
        except OSError:
            return False
        return True

    def write(self, path: str, size: int, chunks: Iterable[bytes]) -> None:
        self._publish(path, chunks)
        with self._lock:
            self._unrecorded += _room(size)
        if self._unrecorded > _UNRECORDED_LIMIT:
            self._record()

    def discard(self, path: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(path)

    def usage(self) -> Usage:
        return _usage(list(self._scan()))

    def keep_under(self, max_size: int) -> None:
        """Evicts if the ledger says that the limit is passed; most calls read one small file."""
        self._record()
        sizes = (self.read(self._ledger) or b"").split()
        trusted = 0 < len(sizes) <= _BUILDS_BETWEEN_SCANS and all(map(bytes.isdigit, sizes))
        if not trusted or sum(map(int, sizes)) > max_size:
            self.evict(max_size, int(max_size * _FILL_AFTER_EVICTION))

    def evict(self, max_size: int, goal: int) -> Usage:
        """If more than `max_size` is used, removes the least recently used files down to `goal`."""
        if not os.access(self._top, os.F_OK):
            return Usage(0, 0, 0)
        with self._lock:
            self._unrecorded = 0
        # Written first, so that a read-only cache fails before the scan rather than after it.
        self._publish(self._ledger, [b"scanning\n"])
        files = sorted(self._scan())
        size = sum(file.size for file in files)
        goal = goal if size > max_size else size
        abandoned = time.time() - _ABANDONED_SECONDS
        removed = []
        for file in files:
            unfinished = os.path.basename(file.path).startswith(TEMPORARY_PREFIX)
            if file.last_used < abandoned if unfinished else size > goal:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(file.path)
                    removed.append(file)
                size -= file.size
        added_meanwhile = filter(bytes.isdigit, (self.read(self._ledger) or b"").split())
        self._publish(self._ledger, [b"%d\n" % (size + sum(map(int, added_meanwhile)))])
        return _usage(removed)

    def _scan(self) -> Iterator[_File]:
        for shard in range(256):
            with contextlib.suppress(FileNotFoundError):
                # Following a link here would let one user have another's files evicted.
                if not stat.S_ISDIR(os.lstat(folder := f"{self._top}/{shard:02x}").st_mode):
                    continue
                for entry in list(os.scandir(folder)):
                    with contextlib.suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        if not stat.S_ISDIR(status.st_mode):
                            yield _File(status.st_mtime, entry.path, _room(status.st_size))

    def _record(self) -> None:
        with self._lock:
            added, self._unrecorded = self._unrecorded, 0
        if added:
            # Without a ledger the next scan counts everything.
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(self._ledger, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW)
                try:
                    os.write(descriptor, b"%d\n" % added)
                finally:
                    os.close(descriptor)

    def _publish(self, path: str, chunks: Iterable[bytes]) -> None:
        staged = temporary_beside(path)
        try:
            # Whoever may write the root may write its files, since marking one as used takes that right.
            create_file(staged, self._root_status.st_mode & 0o666, chunks, self._make_folder)
            if self._is_lent:
                _give(staged, self._root_status)
            os.rename(staged, path)
        except BaseException:
            self.discard(staged)
            raise

    @functools.cached_property
    def _root_status(self) -> os.stat_result:
        _make_root(self._root)
        return os.stat(self._root)

    @functools.cached_property
    def _is_lent(self) -> bool:
        """Whether the superuser is writing to a user's cache, which that user must still be able to."""
        return os.geteuid() == 0 and self._root_status.st_uid != 0

    def _make_folder(self, path: str) -> None:
        root = self._root_status
        if not (root.st_mode & (stat.S_IWGRP | stat.S_IWOTH) or self._is_lent):
            os.makedirs(path, exist_ok=True)
            return
        if not os.path.isdir(parent := os.path.dirname(path)):
            self._make_folder(parent)
        # Staged, so that no other user ever meets it with this user's umask and group.
        staged = temporary_beside(path)
        os.mkdir(staged)
        with contextlib.suppress(OSError):
            os.chown(staged, -1, root.st_gid)
        # Never sticky: everyone must be able to replace and evict.
        os.chmod(staged, root.st_mode & 0o777 | stat.S_ISGID)
        # A folder that holds something cannot be renamed over by a build that lost the race.
        os.mkdir(f"{staged}/.keep")
        if self._is_lent:
            _give(f"{staged}/.keep", root)
            _give(staged, root)
        try:
            os.rename(staged, path)
        except OSError:
            os.rmdir(f"{staged}/.keep")
            os.rmdir(staged)
            if not os.path.isdir(path):
                raise


def _make_root(path: str) -> None:
    if not os.path.isdir(path):
        if not os.path.lexists(parent := os.path.dirname(path)):
            _make_root(parent)
        os.makedirs(path, exist_ok=True)
        if os.geteuid() == 0:
            _give(path, os.stat(parent))


def _give(path: str, like: os.stat_result) -> None:
    with contextlib.suppress(OSError):
        os.chown(path, like.st_uid, like.st_gid, follow_symlinks=False)


def _room(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _usage(files: list[_File]) -> Usage:
    return Usage(
        results=sum(file.path.endswith(".result") for file in files),
        blobs=sum(file.path.endswith(".blob") for file in files),
        size=sum(file.size for file in files),
        analyses=sum(file.path.endswith(".graph") for file in files),
    )
