"""A worker's store of verified inputs that its present action does not use.

A file is moved between cache and tree, never linked. So no two paths share an inode, which a compiler
would take for one header, and no action can reach a file that another one reads.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import File

# What the smallest file is taken to cost, which also bounds their number.
_OVERHEAD = 4096


class InputCache:
    def __init__(self, folder: str) -> None:
        os.mkdir(folder)
        self._folder = folder
        # Least recently used first.
        self._copies: dict[File, list[str]] = {}
        self._bytes = 0
        self._serial = 0

    def put(self, file: File, path: str) -> None:
        self._serial += 1
        place = f"{self._folder}/{self._serial}"
        os.rename(path, place)
        self._copies.setdefault(file, []).append(place)
        self._bytes += file[1] + _OVERHEAD

    def take(self, file: File, path: str) -> bool:
        """Moves a copy of `file` to `path`, if there is one."""
        if file not in self._copies:
            return False
        os.rename(self._pop(file), path)
        return True

    def trim(self, limit: int) -> None:
        if self._bytes <= limit:
            return
        for file in list(self._copies):
            while file in self._copies:
                os.unlink(self._pop(file))
            if self._bytes <= limit * 0.9:
                return

    def _pop(self, file: File) -> str:
        copies = self._copies[file]
        place = copies.pop()
        if not copies:
            del self._copies[file]
        self._bytes -= file[1] + _OVERHEAD
        return place
