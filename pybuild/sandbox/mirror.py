"""Copies of a work folder's sources, to which all workers make hard links. They outlast the process.

Nothing here is believed: after a command, each source that it opened is compared with the real one.
"""

from __future__ import annotations

import hashlib
import os
import stat

from pybuild.sandbox import files
from pybuild.system.quick_imports import suppress

# A time of modification, a size, and whether it is a program.
Likeness = tuple[int, int, bool]
_MOST_AT_ONCE = 1 << 30


class Mirror:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._folder = folder

    def path_of(self, origin: str) -> str:
        return f"{self._folder}/{hashlib.sha1(os.fsencode(origin), usedforsecurity=False).hexdigest()}"

    def link(self, origin: str, place: str, expected: Likeness) -> os.stat_result | None:
        """None if the origin is no longer as expected."""
        shared = self.path_of(origin)
        with suppress(OSError):
            status = os.stat(shared)
            if _likeness(status) == (_shown(expected[0]), *expected[1:]):
                os.link(shared, place)
                return status
            os.unlink(shared)
        if not copy_source(origin, place, expected):
            return None
        # Another worker may be first, and some file systems have no hard links.
        with suppress(OSError):
            os.link(place, shared)
        return os.lstat(place)

    def drop(self, origin: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path_of(origin))


def copy_source(origin: str, place: str, expected: Likeness) -> bool:
    """False if the origin is no longer as expected."""
    source = files.open_regular(origin)
    if source is None:
        return False
    try:
        status = os.fstat(source)
        if _likeness(status) != expected:
            return False
        target = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, writable_mode(is_program(status)))
        try:
            while os.sendfile(target, source, None, _MOST_AT_ONCE):
                pass
            os.utime(target, ns=(_shown(status.st_mtime_ns),) * 2)
        finally:
            os.close(target)
    finally:
        os.close(source)
    return True


def is_program(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def writable_mode(executable: bool) -> int:
    return 0o755 if executable else 0o644


def _likeness(status: os.stat_result) -> Likeness:
    return status.st_mtime_ns, status.st_size, is_program(status)


def _shown(time: int) -> int:
    """A nested Make finds the sources in their order, and older than anything that a command has written."""
    return time // 2
