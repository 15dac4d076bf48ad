"""Decides when a sealed folder is compared with its seal, which takes a `stat` of each of its files.

That is before anything reads it. Afterwards the kernel reports writes in its folders, so it costs nothing to
know that it is still sound. A write through a hard link from outside is reported only if the file itself is
watched. Where there are too few watches for that, the folder is compared after each action that reads it.
"""

import contextlib
import threading
from collections.abc import Iterable, Iterator

from pybuild import inotify
from pybuild.store.seal import Changes, Damaged, has_seal, is_bytecode, read_seal
from pybuild.store.tripwire import Tripwire

_UNSEALED = Changes([], ["."])


class Guard:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._tripwire = Tripwire()
        self._is_hurried = False
        # Folders that are in use without having been compared, and all that have ever been.
        self._postponed: set[str] = set()
        self._met: set[str] = set()
        # Those that were sound when last compared, and whether the kernel reports every write to each.
        self._sound: dict[str, bool] = {}
        # Those of them that this command has compared.
        self._fresh: set[str] = set()
        # Those that have files with other names, and no watch on each.
        self._exposed: set[str] = set()

    def damaged(self) -> list[str]:
        """Between commands: the folders that have changed since the last."""
        with self._lock:
            self._fresh.clear()
            doubtful = self._postponed | self._tripwire.doubtful(for_bytecode=True)
            return [folder for folder in doubtful if self.changes(folder)]

    @contextlib.contextmanager
    def hurried(self) -> Iterator[None]:
        """For a build that may have nothing to do. Folders count as sound until `catch_up`."""
        self._is_hurried = True
        try:
            yield
        finally:
            self._is_hurried = False

    def catch_up(self) -> None:
        """Raises Damaged."""
        self._is_hurried = False
        with self._lock:
            self._verify(self._postponed | self._tripwire.doubtful())

    def verify_all(self) -> None:
        """For a program that is about to be handed to the user. Raises Damaged."""
        self._verify(self.in_use())

    @contextlib.contextmanager
    def reading(self, folders: list[str]) -> Iterator[None]:
        """Raises Damaged, before the block or after it, unless the folders were sound throughout."""
        self._is_hurried = False
        self._verify([*self._postponed, *folders])
        with self._lock:
            writes = {folder: self._tripwire.writes(folder) for folder in folders}
        yield
        with self._lock:
            for folder in folders:
                if writes[folder] != self._tripwire.writes(folder):
                    raise Damaged(folder)
                if folder in self._exposed and self._compare(folder):
                    raise Damaged(folder)
            self._verify(folders)

    def changes(self, folder: str) -> Changes | None:
        """None if the folder is sound."""
        with self._lock:
            if self._is_hurried and folder not in self._met and has_seal(folder):
                self._postponed.add(folder)
                return None
            if folder in self._fresh and folder not in self._tripwire.doubtful():
                return None
            return self._compare(folder)

    def in_use(self) -> set[str]:
        with self._lock:
            return {*self._postponed, *self._sound}

    def forget(self, folder: str) -> None:
        """Forgets all about it, until it is next asked about."""
        with self._lock:
            self._met.add(folder)
            self._postponed.discard(folder)
            self._fresh.discard(folder)
            self._exposed.discard(folder)
            self._sound.pop(folder, None)
            self._tripwire.disarm(folder)

    def close(self) -> None:
        self._tripwire.close()

    def _verify(self, folders: Iterable[str]) -> None:
        with self._lock:
            for folder in folders:
                is_watched = self._sound.get(folder) and folder not in self._tripwire.doubtful()
                if not is_watched and self.changes(folder):
                    raise Damaged(folder)

    def _compare(self, folder: str) -> Changes | None:
        was_fresh = folder in self._fresh
        self.forget(folder)
        if not (seal := read_seal(folder)):
            return _UNSEALED
        self._tripwire.arm(folder, seal.folders())
        with_files = seal.is_linked and self._tripwire.watch_files(folder, seal.files())
        if changes := seal.changes(folder):
            if not was_fresh or changes.altered or not all(map(is_bytecode, changes.added)):
                self._tripwire.disarm(folder)
                return changes
            # This command may add it again and again, so the next one removes it.
            self._postponed.add(folder)
        if seal.is_linked and not with_files:
            self._exposed.add(folder)
        self._sound[folder] = folder not in self._exposed and inotify.is_local(folder)
        self._fresh.add(folder)
        return None
