"""The watcher of a process that serves one command. It notes the signature of each source and output."""

import contextlib
import functools
import os
import stat
from collections.abc import Collection

from pybuild.engine.files import Watcher, signature
from pybuild.system import stamps


class Witness(Watcher):
    """As inotify does for the resident process, it vouches for plain files, and reports all else as changed.

    The rehearsal looks at those again, where the trace sees it.
    """

    def __init__(self) -> None:
        self._signatures: dict[str, tuple[int, ...]] = {}
        self._doubtful: set[str] = set()
        self._is_rehearsal = False
        self._folders: list[stamps.Folder] | None = None

    def watch(self, path: str, listing: bool = False) -> None:
        self._doubtful.add(path)

    def doubt(self, path: str) -> None:
        self._doubtful.add(path)

    def lstat(self, path: str) -> os.stat_result:
        try:
            status = os.lstat(path)
        except OSError:
            self._doubtful.add(path)
            raise
        found = signature(status)
        # If it has changed between two looks, some value may rest on the first.
        if not stat.S_ISREG(status.st_mode) or self._signatures.setdefault(path, found) != found:
            self._doubtful.add(path)
        return status

    def begin_rehearsal(self) -> None:
        self._is_rehearsal = True

    def changes(self) -> Collection[str] | None:
        if not self._is_rehearsal:
            return None
        if self._folders is None:
            self._folders = self._vouched_for()
        return set(self._doubtful)

    def batches(self) -> list[bytes]:
        """Of the signatures that it has vouched for."""
        return stamps.batches(self._folders or ())

    def _vouched_for(self) -> "list[stamps.Folder]":
        """The trace sees the look at each folder on the way to them."""

        @functools.cache
        def is_plain(folder: str) -> bool:
            with contextlib.suppress(OSError):
                return not folder or (
                    is_plain(folder.rpartition("/")[0]) and stat.S_ISDIR(os.lstat(folder).st_mode)
                )
            return False

        folders = stamps.by_folder(item for item in self._signatures.items() if item[0] not in self._doubtful)
        for folder, names, _ in folders:
            if not is_plain(folder):
                self._doubtful.update(f"{folder}/{name}" for name in names)
        return [each for each in folders if is_plain(each[0])]
