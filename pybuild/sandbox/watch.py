"""Learns from inotify what an action did to its tree: which files it opened, and which it changed."""

from pybuild import inotify

_ORDINARY = inotify.MODIFY | inotify.NAMES


class Watch:
    def __init__(self, root: str) -> None:
        self._root = root
        self._inotify = inotify.Inotify()
        self._prefixes: dict[int, str] = {}
        self._numbers: dict[str, int] = {}

    def add(self, folder: str) -> None:
        number = self._inotify.add(f"{self._root}/{folder}", _ORDINARY | inotify.ATTRIB | inotify.OPEN)
        self._prefixes[number] = folder and folder + "/"
        self._numbers[folder] = number

    def moved(self, old: str, new: str) -> None:
        number = self._numbers[new] = self._numbers.pop(old)
        self._prefixes[number] = new + "/"

    def forget(self, folder: str) -> None:
        """For a folder that has left the tree."""
        number = self._numbers.pop(folder, -1)
        if self._prefixes.get(number) == (folder and folder + "/"):
            del self._prefixes[number]

    def skip(self) -> None:
        """Drops the events so far."""
        self._inotify.drain()

    def touched(self) -> tuple[set[str], bool, set[str] | None]:
        """The paths that changed, whether that is sure to be all, and those opened; None if events were lost.

        It is not sure after lost events, a new folder, or a change of mode. A read-only input can be
        altered under another name only by changing the mode of a hard link to it.
        """
        paths, complete = set(), True
        opened: set[str] | None = set()
        for number, mask, name in self._inotify.events():
            if number not in self._prefixes:
                # A folder that has left the tree, as an output does, is still heard from.
                if mask & inotify.OVERFLOW:
                    complete, opened = False, None
                continue
            path = self._prefixes[number] + name
            if mask & ~inotify.IS_FOLDER != inotify.OPEN:
                complete = complete and not mask & ~_ORDINARY
                if name:
                    paths.add(path)
            elif opened is not None:
                opened.add(path)
        return paths, complete, opened

    def close(self) -> None:
        self._inotify.close()
