"""Learns of changes from Linux. What the kernel cannot vouch for is reported as changed every time."""

import os
import stat
from collections.abc import Collection

from pybuild import inotify
from pybuild.daemon.file_watches import FileWatches
from pybuild.engine.files import Watcher
from pybuild.inotify import CONTENT, NAMES

_FOLDER_OPTIONS = inotify.ONLY_FOLDER | inotify.NO_FOLLOW | inotify.ADD_TO_MASK


def new_watcher() -> Watcher:
    """One that scans, where the kernel has no watch to give."""
    try:
        return Watcher() if os.environ.get("PYBUILD_WATCH") == "scan" else InotifyWatcher()
    except OSError:
        return Watcher()


class InotifyWatcher(Watcher):
    """The kernel queues an event before the write returns, so a change made before `changes` is in it."""

    def __init__(self) -> None:
        self._inotify = inotify.Inotify()
        self._mounts = inotify.Mounts()
        self._files = FileWatches()
        # The events asked of each folder; None for one below which nothing can be watched.
        self._masks: dict[str, int | None] = {}
        # The paths in each folder that someone wants to hear of.
        self._children: dict[str, set[str]] = {}
        self._folders: dict[int, set[str]] = {}
        self._polled: set[str] = set()
        # The folders of `watch_all_in`.
        self._whole: set[str] = set()
        self._is_rehearsal = False

    def close(self) -> None:
        self._inotify.close()
        self._mounts.close()
        self._files.clear()

    def watch(self, path: str, listing: bool = False) -> None:
        if self._is_rehearsal:
            return
        if self._add(path):
            try:  # noqa: SIM105
                self._look(path)
            except OSError:
                pass
        if listing and not self._watch_folder(path, NAMES):
            self._polled.add(path)

    def watch_all_in(self, folder: str) -> None:
        self.watch(folder, listing=True)
        if not self._is_rehearsal and self._watch_folder(folder, NAMES | CONTENT):
            self._whole.add(folder)

    def lstat(self, path: str) -> os.stat_result:
        if self._is_rehearsal:
            return os.lstat(path)
        self._add(path)
        return self._look(path)

    def catch_up(self) -> None:
        """Does now what `changes` would otherwise have to."""
        self._polled.update(self._files.renew())

    def poll(self, path: str) -> None:
        self._polled.add(path)

    def begin_rehearsal(self) -> None:
        self._is_rehearsal = True

    def changes(self) -> Collection[str] | None:
        """A path that is reported is forgotten, until it is read and so watched again."""
        if self._is_rehearsal:
            return None
        events = self._inotify.events()
        if self._mounts.changed() or any(
            mask & (inotify.OVERFLOW | inotify.UNMOUNT) for _, mask, _ in events
        ):
            self._masks.clear()
            self._children.clear()
            self._polled.clear()
            self._files.clear()
            return None
        changed, self._polled = self._polled, set()
        # A folder stays among its parent's children, or its being replaced would go unseen.
        self._drop(changed - self._masks.keys())
        for watch, mask, name in events:
            for folder in self._folders.get(watch, ()) if name else ():
                if mask & NAMES or folder in self._whole:
                    changed.add(folder)
                self._forget(f"{folder}/{name}", folder, changed)
        self._files.forget(changed)
        changed.update(unreported := self._files.changes())
        self._drop(unreported)
        return changed

    def _look(self, path: str) -> os.stat_result:
        status = os.lstat(path)
        # A write through a link, hard or symbolic, is an event in another folder.
        if stat.S_ISLNK(status.st_mode) or (status.st_nlink > 1 and stat.S_ISREG(status.st_mode)):
            self._polled.add(path)
        elif stat.S_ISREG(status.st_mode) and path not in self._polled:
            self._files.add(path, status)
        return status

    def _drop(self, paths: Collection[str]) -> None:
        for path in paths:
            self._children.get(path.rpartition("/")[0], set()).discard(path)

    def _add(self, path: str) -> bool:
        """Whether it is newly watched."""
        folder = path.rpartition("/")[0]
        if not self._watch_folder(folder, NAMES | CONTENT) or self._masks.get(path, 0) is None:
            self._polled.add(path)
        elif path not in self._children[folder]:
            self._children[folder].add(path)
            return True
        return False

    def _forget(self, path: str, folder: str, changed: set[str]) -> None:
        """Reports a path and all that is watched below it."""
        if path not in self._children.get(folder, ()):
            return
        self._children[folder].remove(path)
        pending = [path]
        for gone in pending:
            changed.add(gone)
            self._masks.pop(gone, None)
            pending += self._children.pop(gone, ())

    def _watch_folder(self, folder: str, mask: int) -> bool:
        """Whether such events in the folder will be seen, and its being replaced. "" is the root."""
        current = self._masks.get(folder, 0)
        if current is None or current & mask == mask:
            return current is not None
        parent = folder.rpartition("/")[0]
        if folder and not self._watch_folder(parent, NAMES):
            return False
        if folder:
            self._children[parent].add(folder)
        self._children.setdefault(folder, set())
        try:
            watch = self._inotify.add(folder or "/", mask | _FOLDER_OPTIONS)
            self._folders.setdefault(watch, set()).add(folder)
            watched = inotify.is_local(folder or "/")
        except OSError as error:
            # A folder that is not there is watched by its parent, which will see it appear.
            watched = isinstance(error, FileNotFoundError)
        self._masks[folder] = current | mask if watched else None
        return watched
