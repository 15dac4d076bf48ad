"""Linux's reports of changes to files and mounts. Small processes use this, so it imports next to nothing."""

import ctypes
import os
import select
import struct

from pybuild.system import linux

# Events, as inotify(7) describes them.
MODIFY, ATTRIB, CLOSE_WRITE, OPEN = 0x2, 0x4, 0x8, 0x20
MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF = 0x40, 0x80, 0x100, 0x200, 0x400, 0x800
NAMES = MOVED_FROM | MOVED_TO | CREATE | DELETE
CONTENT = MODIFY | ATTRIB | CLOSE_WRITE
# These come unasked. OVERFLOW means that events were lost, and DROPPED that a watch is gone.
UNMOUNT, OVERFLOW, DROPPED, IS_FOLDER = 0x2000, 0x4000, 0x8000, 0x40000000
# Options of a watch.
ONLY_FOLDER, NO_FOLLOW, ADD_TO_MASK, ONCE = 0x1000000, 0x2000000, 0x20000000, 0x80000000

_EVENT = struct.Struct("iIII")
_CHUNK = 1 << 16
# The user's editor and other workspaces need watches too.
_SHARE_OF_WATCHES = 4
# ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs.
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


class Inotify:
    """The kernel queues an event before the call that caused it returns. Raises OSError at its limits."""

    def __init__(self, inherited: int | None = None) -> None:
        self.descriptor = inherited or linux.call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)

    def add(self, path: str, mask: int) -> int:
        """The watch's number, which is the same for all names of one file or folder."""
        return linux.call("inotify_add_watch", self.descriptor, path, mask)

    def remove(self, watch: int) -> None:
        """One whose file has gone is removed already."""
        linux.libc.inotify_rm_watch(self.descriptor, watch)

    def events(self) -> list[tuple[int, int, str]]:
        """The watch, mask and name of each since the last call. The name is "" for what is watched itself."""
        data, position, events = self.drain(), 0, []
        while position < len(data):
            watch, mask, _, length = _EVENT.unpack_from(data, position)
            position += _EVENT.size + length
            events.append((watch, mask, os.fsdecode(data[position - length : position].rstrip(b"\0"))))
        return events

    def drain(self) -> bytes:
        """Empties the queue, and does not take the events apart."""
        chunks: list[bytes] = []
        try:
            # A read that is far from full has emptied it.
            while not chunks or len(chunks[-1]) > _CHUNK // 2:
                chunks.append(os.read(self.descriptor, _CHUNK))
        except BlockingIOError:
            pass
        return b"".join(chunks)

    def close(self) -> None:
        os.close(self.descriptor)


class Mounts:
    """Of this process's mount namespace. inotify does not report a mount."""

    def __init__(self) -> None:
        self._descriptor = os.open("/proc/self/mountinfo", os.O_RDONLY)
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLPRI)

    def changed(self) -> bool:
        """Whether anything was mounted, unmounted or remounted since the last call, or the start."""
        return bool(self._poll.poll(0))

    def close(self) -> None:
        os.close(self._descriptor)


def most_watches() -> int:
    """How many one part of pybuild may take. It is 0 where the user's limit cannot be read."""
    try:
        with open("/proc/sys/fs/inotify/max_user_watches", "rb") as file:
            return int(file.read()) // _SHARE_OF_WATCHES
    except OSError:
        return 0


def is_local(path: str) -> bool:
    """Whether all changes to its file system pass through this kernel. Elsewhere they may go unreported."""
    status = (ctypes.c_ulong * 32)()
    found = linux.libc.statfs(os.fsencode(path), status) == 0
    return found and status[0] & 0xFFFFFFFF in _LOCAL_FILE_SYSTEMS
