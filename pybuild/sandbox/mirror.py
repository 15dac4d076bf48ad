"""Copies of a work folder's sources, to which all workers make hard links. They outlast the process.

Nothing here is believed: after a command, each source that it opened is compared with the real one.
"""

from __future__ import annotations

import hashlib
import os
import stat

from pybuild.sandbox import files
from pybuild.system.quick_imports import suppress

_MOST_AT_ONCE = 1 << 30


class Mirror:
    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._folder = folder

    def path_of(self, origin: str) -> str:
        return f"{self._folder}/{hashlib.sha1(os.fsencode(origin), usedforsecurity=False).hexdigest()}"

    def link(self, origin: str, place: str) -> os.stat_result | None:
        """None if the origin is no longer a file."""
        shared = self.path_of(origin)
        with suppress(OSError):
            if _likeness(os.stat(origin)) == _likeness(status := os.stat(shared)):
                os.link(shared, place)
                return status
        if not copy_source(origin, place):
            return None
        self.drop(origin)
        # Another worker may be first, and some file systems have no hard links.
        with suppress(OSError):
            os.link(place, shared)
        return os.lstat(place)

    def drop(self, origin: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path_of(origin))


def copy_source(origin: str, place: str) -> bool:
    """With its time, which a nested Make compares. False if the origin is no longer a file."""
    source = files.open_regular(origin)
    if source is None:
        return False
    try:
        status = os.fstat(source)
        target = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, writable_mode(is_program(status)))
        try:
            while os.sendfile(target, source, None, _MOST_AT_ONCE):
                pass
            os.utime(target, ns=(status.st_mtime_ns, status.st_mtime_ns))
        finally:
            os.close(target)
    finally:
        os.close(source)
    return True


def is_program(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def writable_mode(executable: bool) -> int:
    return 0o755 if executable else 0o644


def _likeness(status: os.stat_result) -> tuple[int, int, bool]:
    return status.st_size, status.st_mtime_ns, is_program(status)
