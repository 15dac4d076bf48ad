"""Learns of changes from Linux. What the kernel cannot vouch for is reported as changed every time."""

import ctypes
import errno
import os
import stat
import struct
from collections.abc import Collection

from pybuild.engine.files import Watcher

_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_UNMOUNT, _OVERFLOW = 0x2000, 0x4000
_ONLY_FOLDER, _NO_FOLLOW, _ADD_TO_MASK = 0x1000000, 0x2000000, 0x20000000
_NAMES = _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_CONTENT = _MODIFY | _ATTRIB | _CLOSE_WRITE
_EVENT = struct.Struct("iIII")
# ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs. On others, another machine may write unseen.
_LOCAL_FILE_SYSTEMS = {
    0xEF53,
    0x58465342,
    0x9123683E,
    0x01021994,
    0x794C7630,
    0x2FC12FC1,
    0xF2F52010,
    0xCA451A4E,
}
_libc = ctypes.CDLL(None, use_errno=True)


def new_watcher() -> Watcher:
    """One that scans, where the kernel has no watch to give."""
    try:
        return Watcher() if os.environ.get("PYBUILD_WATCH") == "scan" else InotifyWatcher()
    except OSError:
        return Watcher()


class InotifyWatcher(Watcher):
    """The kernel queues an event before the write returns, so a change made before `changes` is in it."""

    def __init__(self) -> None:
        self._descriptor = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), "inotify")
        # The events asked of each folder; None for one below which nothing can be watched.
        self._masks: dict[str, int | None] = {}
        # The paths in each folder that someone wants to hear of.
        self._children: dict[str, set[str]] = {}
        self._folders: dict[int, set[str]] = {}
        self._polled: set[str] = set()

    def close(self) -> None:
        os.close(self._descriptor)

    def watch(self, path: str, listing: bool = False) -> None:
        if self._add(path) and _has_other_names(path):
            self._polled.add(path)
        if listing and not self._watch_folder(path, _NAMES):
            self._polled.add(path)

    def lstat(self, path: str) -> os.stat_result:
        self._add(path)
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode) or _is_hard_link(status):
            self._polled.add(path)
        return status

    def poll(self, path: str) -> None:
        self._polled.add(path)

    def changes(self) -> Collection[str] | None:
        """A path that is reported is forgotten, until it is read and so watched again."""
        changed, self._polled = self._polled, set()
        # A folder stays among its parent's children, or its being replaced would go unseen.
        for path in changed - self._masks.keys():
            self._children.get(path.rpartition("/")[0], set()).discard(path)
        data = self._drain()
        position = 0
        while position < len(data):
            watch, mask, _, length = _EVENT.unpack_from(data, position)
            position += _EVENT.size + length
            name = os.fsdecode(data[position - length : position].rstrip(b"\0"))
            folders = self._folders.get(watch, set()) if name else set()
            # A new hard link may be to any watched file, whose writes could then go unseen.
            linked = mask & (_CREATE | _MOVED_TO) and any(
                _has_other_names(f"{folder}/{name}", counting_symlinks=False) for folder in folders
            )
            if linked or mask & (_OVERFLOW | _UNMOUNT):
                self._masks.clear()
                self._children.clear()
                return None
            for folder in folders:
                if mask & _NAMES:
                    changed.add(folder)
                self._forget(f"{folder}/{name}", folder, changed)
        return changed

    def _add(self, path: str) -> bool:
        """Whether it is newly watched."""
        folder = path.rpartition("/")[0]
        if not self._watch_folder(folder, _NAMES | _CONTENT) or self._masks.get(path, 0) is None:
            self._polled.add(path)
        elif path not in self._children[folder]:
            self._children[folder].add(path)
            return True
        return False

    def _drain(self) -> bytes:
        chunks = []
        try:
            while True:
                chunks.append(os.read(self._descriptor, 1 << 20))
        except BlockingIOError:
            return b"".join(chunks)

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
        if folder and not self._watch_folder(parent, _NAMES):
            return False
        if folder:
            self._children[parent].add(folder)
        self._children.setdefault(folder, set())
        path = os.fsencode(folder or "/")
        watch = _libc.inotify_add_watch(
            self._descriptor, path, mask | _ONLY_FOLDER | _NO_FOLLOW | _ADD_TO_MASK
        )
        if watch >= 0:
            self._folders.setdefault(watch, set()).add(folder)
        # A folder that is not there is watched by its parent, which will see it appear.
        watched = _is_local(path) if watch >= 0 else ctypes.get_errno() == errno.ENOENT
        self._masks[folder] = current | mask if watched else None
        return watched


def _has_other_names(path: str, counting_symlinks: bool = True) -> bool:
    """A write through a link, hard or symbolic, is an event in another folder."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return counting_symlinks if stat.S_ISLNK(status.st_mode) else _is_hard_link(status)


def _is_hard_link(status: os.stat_result) -> bool:
    return status.st_nlink > 1 and stat.S_ISREG(status.st_mode)


def _is_local(folder: bytes) -> bool:
    status = (ctypes.c_ulong * 32)()
    return _libc.statfs(folder, status) == 0 and status[0] & 0xFFFFFFFF in _LOCAL_FILE_SYSTEMS
