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


class Unwatchable(Exception):
    """The user's inotify instances or watches are used up."""


class Sightings:
    """For a tree that is too large to search, and commands that open more files than the kernel queues."""

    def __init__(self, root: str, is_blind: bool) -> None:
        self._root = root
        self._folders: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        try:
            self._inotify = None if is_blind else inotify.Inotify()
        except OSError:
            raise Unwatchable("fs.inotify.max_user_instances") from None
        # To wait for events.
        self.descriptors = [self._inotify.descriptor] if self._inotify else []
        self.start()

    def add(self, folder: str) -> None:
        if not self._inotify:
            return
        try:
            number = self._inotify.add(
                f"{self._root}/{folder}", inotify.NAMES | inotify.CONTENT | inotify.OPEN
            )
        except OSError:
            raise Unwatchable("fs.inotify.max_user_watches") from None
        self._folders[number], self._numbers[folder] = folder, number

    def forget(self, folder: str) -> None:
        self._folders.pop(self._numbers.pop(folder, -1), None)

    def start(self) -> None:
        if self._inotify:
            self._inotify.drain()
        self._opened: set[str] = set()
        self._touched: set[str] = set()
        self._is_complete = self._inotify is not None
        # Those whose mode or times were set.
        self.altered_folders: set[str] = set()

    def catch_up(self) -> None:
        for number, mask, name in self._inotify.events() if self._inotify else ():
            if (folder := self._folders.get(number)) is None:
                self._is_complete = self._is_complete and not mask & inotify.OVERFLOW
                continue
            path = f"{folder}/{name}" if folder and name else folder or name
            if mask & inotify.OPEN:
                self._opened.add(path)
            elif mask & inotify.NAMES:
                self._touched.add(path)
            elif mask & inotify.IS_FOLDER or not name:
                self.altered_folders.add(path)
            else:
                self._touched.add(path)

    def finish(self) -> tuple[set[str], set[str]] | None:
        """The paths that were opened, and those that changed. None if events were lost."""
        self.catch_up()
        return (self._opened, self._touched) if self._is_complete else None
