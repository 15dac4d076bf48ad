"""Learns from the kernel of writes in whole trees of folders."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable

from pybuild import inotify
from pybuild.store.seal import is_bytecode

_EVENTS = inotify.NAMES | inotify.CONTENT | inotify.DELETE_SELF | inotify.MOVE_SELF | inotify.NO_FOLLOW


class Tripwire:
    def __init__(self) -> None:
        self._kernel: inotify.Inotify | None = None
        # The trees that each watch is in, and its path there.
        self._watches: dict[int, dict[str, str]] = defaultdict(dict)
        self._armed: set[str] = set()
        self._tripped: set[str] = set()
        # Trees in which only Python's bytecode was written.
        self._littered: set[str] = set()
        # Trees for which the kernel had no watches left.
        self._blind: set[str] = set()
        self._too_large: set[str] = set()
        self._writes: Counter[str] = Counter()

    def arm(self, tree: str, paths: Iterable[str]) -> None:
        """`paths` are relative, and are all its folders."""
        self._listen()
        self._tripped.discard(tree)
        self._littered.discard(tree)
        try:
            self._kernel = self._kernel or inotify.Inotify()
            for path in paths:
                self._watches[self._kernel.add(f"{tree}/{path}", _EVENTS)][tree] = path
            self._armed.add(tree)
        except OSError:
            self._blind.add(tree)

    def disarm(self, tree: str) -> None:
        self._armed.discard(tree)
        self._blind.discard(tree)

    def watch_files(self, tree: str, paths: Iterable[str]) -> bool:
        """Watches those of an armed tree under all their names. If there is no room for all, it takes none.

        Only trying tells, since a file that another tree has too needs no new watch.
        """
        if not self._kernel or tree in self._too_large:
            return False
        room, found = inotify.most_watches() - len(self._watches), {}
        with contextlib.suppress(OSError):
            for path in paths:
                watch = self._kernel.add(f"{tree}/{path}", _EVENTS)
                room -= watch not in self._watches and watch not in found
                found[watch] = path
                if room < 0:
                    self._too_large.add(tree)
                    break
            else:
                for watch, path in found.items():
                    self._watches[watch][tree] = path
                return True
        for watch in found.keys() - self._watches.keys():
            self._kernel.remove(watch)
        return False

    def doubtful(self, for_bytecode: bool = False) -> set[str]:
        """The trees that may have changed since they were armed."""
        self._listen()
        touched = self._tripped | self._littered if for_bytecode else self._tripped
        return (touched & self._armed) | self._blind

    def writes(self, tree: str) -> int:
        """It grows with every write, even one that is then undone."""
        self._listen()
        return self._writes[tree]

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()

    def _listen(self) -> None:
        for watch, mask, name in self._kernel.events() if self._kernel else ():
            if mask & inotify.OVERFLOW:
                self._tripped |= self._armed
            for tree, path in self._watches.get(watch, {}).items():
                if is_bytecode(f"{path}/{name}" if name else path):
                    self._littered.add(tree)
                else:
                    self._tripped.add(tree)
                    # Another install may have linked to the file.
                    self._writes[tree] += not mask & inotify.ATTRIB
            if mask & inotify.DROPPED:
                self._watches.pop(watch, None)
