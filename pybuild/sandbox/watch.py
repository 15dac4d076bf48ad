"""Learns from inotify what an action did to its tree: which files it opened, and which it changed."""

import os
import struct

from pybuild.system import linux

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_ORDINARY = _MODIFY | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_OPEN, _IS_FOLDER = 0x20, 0x40000000
_CHUNK = 1 << 16
_EVENT = struct.Struct("iIII")


class Watch:
    def __init__(self, root: str) -> None:
        self._root = root
        self._descriptor = linux.call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        self._prefixes: dict[int, str] = {}
        self._numbers: dict[str, int] = {}

    def add(self, folder: str) -> None:
        path = f"{self._root}/{folder}"
        number = linux.call("inotify_add_watch", self._descriptor, path, _ORDINARY | _ATTRIB | _OPEN)
        self._prefixes[number] = folder and folder + "/"
        self._numbers[folder] = number

    def moved(self, old: str, new: str) -> None:
        number = self._numbers[new] = self._numbers.pop(old)
        self._prefixes[number] = new + "/"

    def forget(self, folder: str) -> None:
        """For a folder that is gone. The kernel drops the watch itself."""
        self._prefixes.pop(self._numbers.pop(folder, -1), None)

    def skip(self) -> None:
        """Drops the events so far."""
        self._read()

    def touched(self) -> tuple[set[str], bool, set[str] | None]:
        """The paths that changed, whether that is sure to be all, and those opened; None if events were lost.

        It is not sure after lost events, a new folder, or a change of mode. A read-only input can be
        altered under another name only by changing the mode of a hard link to it.
        """
        events, offset = self._read(), 0
        paths, complete = set(), True
        opened: set[str] | None = set()
        while offset < len(events):
            number, mask, _, length = _EVENT.unpack_from(events, offset)
            offset += _EVENT.size + length
            if number not in self._prefixes:
                complete, opened = False, None
                continue
            path = self._prefixes[number] + os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
            if mask & ~_IS_FOLDER != _OPEN:
                complete = complete and not mask & ~_ORDINARY
                if length:
                    paths.add(path)
            elif opened is not None:
                opened.add(path)
        return paths, complete, opened

    def close(self) -> None:
        os.close(self._descriptor)

    def _read(self) -> bytes:
        events = b""
        try:
            # A read that is far from full has emptied the queue.
            while len(chunk := os.read(self._descriptor, _CHUNK)) > _CHUNK // 2:
                events += chunk
        except BlockingIOError:
            return events
        return events + chunk
