"""One digest for all of the host that commands can use. It is equal on machines made from one image.

A file counts by its mode, size and time of modification, which an image keeps. It counts by its content
where that says too little or too much; see `_needs_reading`. Each folder's entries are remembered with their
times of change, which no program can set, so that only what was touched is worked out again.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import stat
import time

from pybuild.sandbox.files import is_within
from pybuild.sandbox.namespaces import SYSTEM_FOLDERS
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeAlias

    # Name, mode, size, time of modification and time of change. A folder has only the first two.
    Entry: TypeAlias = tuple[str, int, int, int, int]
    # Its own inode and time of change; its entries, marshalled; what stands for those that were read;
    # the folders in it; and the digest of its entries.
    Folder: TypeAlias = tuple[tuple[int, int], bytes, dict[str, str], list[str], bytes]

# These say who a machine is, and not what it has, so no two have the same.
_PERSONAL = {
    ".pwd.lock", ".updated", "NetworkManager", "adjtime", "cloud", "cups", "fstab", "group", "hostid",
    "hostname", "hosts", "lvm", "machine-id", "machine-info", "mailname", "mtab", "netplan", "network",
    "passwd", "resolv.conf", "ssh", "subgid", "subuid", "udev",
}  # fmt: skip
# People and provisioning scripts put files here. A package manager keeps the rest of the system.
_KEPT_BY_HAND = ("/opt", "/usr/local")
_PACKAGE_MANAGERS_FOLDERS = ("/usr/include", "/usr/lib", "/usr/libexec", "/usr/share", "/usr/src", "/lib")
_SMALL_FILE, _NEAR_THE_TOP = 256 << 10, 2
# Reproducible images and archives date every file alike, at some time before 2001.
_OLDEST_TRUE_TIME = 978_307_200 * 10**9
# A file can change again within one tick of the file system's clock, and keep its times.
_TICK_NANOSECONDS = 10**7
# From version 3 on, marshal's bytes also depend on which strings are one object.
_BY_VALUE = 2
_NO_FOLDER: Folder = ((0, 0), marshal.dumps([], _BY_VALUE), {}, [], b"")


class Survey:
    """Folders are known by the paths that commands see."""

    def __init__(self, roots: dict[str, str], hidden: tuple[str, ...], folders: dict[str, Folder]) -> None:
        """`folders` is what an earlier survey of this machine found."""
        self._roots = roots
        self._hidden = hidden
        self._kept_by_hand = (*_KEPT_BY_HAND, *(roots.keys() - set(SYSTEM_FOLDERS)))
        self.folders = folders
        # What became of each path since `take_changes`: "was added", "was removed" or "changed".
        self._changes: dict[str, str] = {}
        # What was written since then, even if it was put back.
        self._touched: set[str] = set()

    def walk(self, is_unchanged: Callable[[str, str], bool]) -> None:
        """Reads each folder again, unless `is_unchanged` holds for its path and its real path."""
        pending = list(self._roots.items())
        for folder, real in pending:
            if not is_unchanged(folder, real) or folder not in self.folders:
                self._read(folder, real)
            pending += self._inside(folder, real)
        for folder in self.folders.keys() - {folder for folder, _ in pending}:
            del self.folders[folder]
            self._touched.add(folder)

    def is_as_packaged(self, folder: str, real: str) -> bool:
        """Whether it is a package manager's folder, and has the same files. An upgrade replaces files."""
        if folder not in self.folders or not _is_packaged(folder, real):
            return False
        try:
            status = os.lstat(real)
        except OSError:
            return False
        return self.folders[folder][0] == (status.st_ino, status.st_ctime_ns)

    def is_as_remembered(self, folder: str, real: str) -> bool:
        """Whether reading it again would find nothing new."""
        stamp, entries, _ = self._list(folder, real)
        return self._matches_memo(folder, stamp, entries)

    def remembered(self) -> list[tuple[str, str]]:
        """The path and the real path of each folder."""
        found = [(folder, real) for folder, real in self._roots.items() if folder in self.folders]
        for folder, real in found:
            found += self._inside(folder, real)
        return found

    def times_for_quick_look(self) -> dict[str, int]:
        """The time of change of each real path that a walk with `is_as_packaged` rests on."""
        times = {}
        for folder, real in self.remembered():
            (_, changed_at), entries, _, _, _ = self.folders[folder]
            times[real] = changed_at
            if not _is_packaged(folder, real):
                times.update((f"{real}/{entry[0]}".rstrip("/"), entry[4]) for entry in marshal.loads(entries))
        # A folder that cannot be listed has no time.
        return {path: changed_at for path, changed_at in times.items() if changed_at}

    def parts(self) -> dict[str, str]:
        """A digest for each folder near the top, such as /opt/rocm or /usr/local/bin, with all below it."""
        digests: dict[str, list[bytes]] = {}
        for folder in sorted(each for each, found in self.folders.items() if found[4]):
            depth = 4 if folder.startswith("/usr/local/") else 3
            part = "/".join(folder.split("/", depth)[:depth])
            digests.setdefault(part, []).append(self.folders[folder][4])
        return {part: hashlib.sha256(b"".join(each)).hexdigest()[:32] for part, each in digests.items()}

    def take_changes(self) -> tuple[dict[str, str], set[str]]:
        """The paths that changed, and those that were touched."""
        taken = self._changes, self._touched
        self._changes, self._touched = {}, set()
        return taken

    def _inside(self, folder: str, real: str) -> list[tuple[str, str]]:
        """The path and the real path of each folder in it that is not a root itself."""
        paths = ((f"{folder}/{name}", f"{real}/{name}") for name in self.folders[folder][3])
        return [(inner, inner_real) for inner, inner_real in paths if inner not in self._roots]

    def _matches_memo(self, folder: str, stamp: tuple[int, int], entries: list[Entry]) -> bool:
        return (stamp, marshal.dumps(entries, _BY_VALUE)) == self.folders[folder][:2]

    def _read(self, folder: str, real: str) -> None:
        _, old_entries, old_read, _, _ = self.folders.get(folder, _NO_FOLDER)
        is_new = folder not in self.folders
        stamp, entries, is_whole = self._list(folder, real)
        if not is_new and self._matches_memo(folder, stamp, entries):
            return
        newest = max([stamp[1], *(entry[4] for entry in entries)])
        if abs(time.time_ns() - newest) < _TICK_NANOSECONDS:
            time.sleep(_TICK_NANOSECONDS / 1e9)
            stamp, entries, is_whole = self._list(folder, real)
        before: dict[str, Entry] = {entry[0]: entry for entry in marshal.loads(old_entries)}
        read, by_hand = {}, self._is_set_up_by_hand(folder)
        for entry in entries:
            name, earlier = entry[0], before.get(entry[0])
            if entry == earlier:
                if name in old_read:
                    read[name] = old_read[name]
            elif _needs_reading(entry, earlier, by_hand):
                read[name] = _content(f"{real}/{name}", entry)
        tokens = self._tokens(real, entries, read)
        if is_new:
            self._touched.add(folder)
        else:
            self._note_changes(folder, self._tokens(real, before.values(), old_read), tokens)
            written = {f"{folder}/{entry[0]}".rstrip("/") for entry in {*entries} ^ {*before.values()}}
            # If only the folder's own time moved, something came and went, or else does not count.
            self._touched.update(written or ([folder] if is_whole else []))
        digest = hashlib.sha256(marshal.dumps((folder, tokens), _BY_VALUE)).digest() if tokens else b""
        inner = [name for name, mode, *_ in entries if stat.S_ISDIR(mode)]
        self.folders[folder] = (stamp, marshal.dumps(entries, _BY_VALUE), read, inner, digest)

    def _list(self, folder: str, real: str) -> tuple[tuple[int, int], list[Entry], bool]:
        """Its stamp, the entries that count, and whether those are all. A mounted file is its own entry."""
        entries: list[Entry] = []
        try:
            descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
        except NotADirectoryError:
            status = os.stat(real)
            entries.append(("", status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            return (0, 0), entries, True
        except OSError:
            return (0, 0), entries, True
        try:
            own, names = os.fstat(descriptor), sorted(os.listdir(descriptor))
            for name in names:
                try:
                    status = os.lstat(name, dir_fd=descriptor)
                except OSError:
                    continue
                if stat.S_ISDIR(mode := status.st_mode):
                    # Python writes these whenever root runs it, and checks them against their sources.
                    if name != "__pycache__":
                        entries.append((name, mode, 0, 0, 0))
                else:
                    entries.append((name, mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        finally:
            os.close(descriptor)
        if self._hidden:
            entries = [entry for entry in entries if f"{real}/{entry[0]}" not in self._hidden]
        if is_within(folder, "/etc"):
            entries = [entry for entry in entries if not _is_personal(folder, entry)]
        return (own.st_ino, own.st_ctime_ns), entries, len(entries) == len(names)

    def _is_set_up_by_hand(self, folder: str) -> bool:
        """Each machine's set-up may write the small files here anew, and they are few."""
        depths = [folder[len(top) :].count("/") for top in self._kept_by_hand if is_within(folder, top)]
        return is_within(folder, "/etc") or any(depth <= _NEAR_THE_TOP for depth in depths)

    def _tokens(self, real: str, entries: Iterable[Entry], read: dict[str, str]) -> dict[str, object]:
        """What stands for each entry on any machine. Images keep times only to the second."""
        return {
            name: (mode, read[name]) if name in read else (mode, size, modified // 10**9)
            for name, mode, size, modified, _ in entries
            # A folder that is there only to hold the workspace is not on other machines.
            if not (self._hidden and any(path.startswith(f"{real}/{name}/") for path in self._hidden))
        }

    def _note_changes(self, folder: str, old: dict[str, object], new: dict[str, object]) -> None:
        for name in old.keys() | new.keys():
            if old.get(name) != new.get(name):
                event = "was removed" if name not in new else "changed" if name in old else "was added"
                self._changes[f"{folder}/{name}".rstrip("/")] = event


def _is_packaged(folder: str, real: str) -> bool:
    # People copy their own libraries over those that are here.
    has_libraries = folder.count("/") <= 3 and ("-linux-" in folder or "/lib" in folder[folder.rindex("/") :])
    return folder == real and folder.startswith(_PACKAGE_MANAGERS_FOLDERS) and not has_libraries


def _needs_reading(entry: Entry, earlier: Entry | None, by_hand: bool) -> bool:
    _, mode, size, modified, _ = entry
    if not stat.S_ISREG(mode):
        return stat.S_ISLNK(mode)
    # It was touched, and its size and time do not show it.
    disguised = earlier is not None and (size, modified // 10**9) == (earlier[2], earlier[3] // 10**9)
    return disguised or modified < _OLDEST_TRUE_TIME or (by_hand and size <= _SMALL_FILE)


def _is_personal(folder: str, entry: Entry) -> bool:
    """What only root may read is a secret, such as a password or a key."""
    return not entry[1] & stat.S_IROTH or (folder == "/etc" and entry[0].removesuffix("-") in _PERSONAL)


def _content(path: str, entry: Entry) -> str:
    _, mode, size, _, _ = entry
    with suppress(OSError):
        if stat.S_ISLNK(mode):
            return os.readlink(path)
        with open(path.rstrip("/"), "rb", buffering=0) as file:
            digest = (
                hashlib.sha256(file.read()) if size <= _SMALL_FILE else hashlib.file_digest(file, "sha256")
            )
            return digest.hexdigest()[:32]
    return ""
