"""Hears of the writes that a file's folder does not: through a new hard link, a mount or a memory mapping.

A watch on the file itself hears of each opening, under any name. It lasts for one event, so readers cannot
flood the queue. Setting it, at first or again, checks that the file is as it was and that nobody has it
open for writing. That is left for idle time where there is any.
"""

import os
from collections.abc import Iterable

from pybuild import inotify
from pybuild.engine.files import signature
from pybuild.store.writers import has_writer

_MASK = inotify.OPEN | inotify.MODIFY | inotify.ATTRIB | inotify.MOVE_SELF | inotify.NO_FOLLOW | inotify.ONCE


class FileWatches:
    def __init__(self, limit: int | None = None) -> None:
        """Beyond `limit` watches, files are looked at for each command."""
        self._limit = inotify.most_watches() if limit is None else limit
        self._inotify: inotify.Inotify | None = None
        # Each file as it was when it was read. It is pending, polled or watched.
        self._known: dict[str, tuple[int, ...]] = {}
        self._pending: set[str] = set()
        self._polled: set[str] = set()
        self._watched: dict[int, set[str]] = {}
        self._is_local: dict[int, bool] = {}

    def add(self, path: str, status: os.stat_result) -> None:
        if path not in self._known:
            self._known[path] = _state(status)
            self._pending.add(path)

    def forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            if self._known.pop(path, None):
                self._polled.discard(path)

    def changes(self) -> list[str]:
        """A path that is reported is forgotten."""
        changed = self.renew() + [path for path in self._polled if not self._looks_the_same(path)]
        self.forget(changed)
        return changed

    def renew(self) -> list[str]:
        """Sets the watches that are wanting. Gives the files that it finds changed, or open for writing."""
        for watch, mask, _ in self._inotify.events() if self._inotify else ():
            if mask & inotify.OVERFLOW:
                self._drop_watches()
                self._pending.update(self._known)
            self._pending.update(self._watched.pop(watch, ()))
        pending, self._pending = self._pending, set()
        changed = [path for path in pending if path in self._known and not self._watch(path)]
        self.forget(changed)
        return changed

    def clear(self) -> None:
        self._drop_watches()
        for table in (self._known, self._pending, self._polled, self._is_local):
            table.clear()

    def _watch(self, path: str) -> bool:
        """False if the file may have changed."""
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except OSError:
            self._polled.add(path)
            return self._looks_the_same(path)
        try:
            # After our own opening, and before the checks, so that no other opening is missed.
            if not self._add_watch(path):
                self._polled.add(path)
            return not has_writer(descriptor, path) and _state(os.fstat(descriptor)) == self._known[path]
        finally:
            os.close(descriptor)

    def _add_watch(self, path: str) -> bool:
        # A single file may be mounted from elsewhere.
        if (device := self._known[path][0]) not in self._is_local:
            self._is_local[device] = inotify.is_local(path)
        if len(self._watched) >= self._limit or not self._is_local[device]:
            return False
        try:
            self._inotify = self._inotify or inotify.Inotify()
            self._watched.setdefault(self._inotify.add(path, _MASK), set()).add(path)
        except OSError:
            return False
        return True

    def _looks_the_same(self, path: str) -> bool:
        try:
            return _state(os.lstat(path)) == self._known[path]
        except OSError:
            return False

    def _drop_watches(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None
        self._watched.clear()


def _state(status: os.stat_result) -> tuple[int, ...]:
    return (status.st_dev, status.st_nlink, *signature(status))
