"""The folder that actions run in, changed only by the difference from one action to the next."""

from __future__ import annotations

import errno
import os
import stat

from pybuild.sandbox import files
from pybuild.sandbox.files import parent_of
from pybuild.sandbox.input_cache import InputCache
from pybuild.sandbox.watch import Watch
from pybuild.store.removal import remove
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pybuild.sandbox.protocol import File, Source

# 2000-01-01. Inputs carry no trace of when they were staged, and zip can still store their time.
_INPUT_SECOND = 946_684_800
# Each keeps its watch.
_MOST_SPARES = 64


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _attributes(path: str) -> set[str]:
    with suppress(OSError):
        return set(os.listxattr(path))
    return set()


def _check_name(path: str) -> None:
    if path.startswith("/") or path.rpartition("/")[2] in ("", ".", ".."):
        raise OSError(errno.EINVAL, "Not a plain path below the execution root", path)


class StagedTree:
    """Call `stage` before each action, `notice` right after it, and `restore` before the next."""

    def __init__(self, root: str, input_cache: InputCache, isolated: bool, left_alone: str = "") -> None:
        """With a folder that is `left_alone` it takes no inotify instance, since that folder needs one."""
        self._left_alone = left_alone
        os.mkdir(root)
        self.root = root
        # The attributes that every new folder has here, such as a security label.
        self._inherited = _attributes(root)
        self._input_cache = input_cache
        self._inputs: dict[str, Source] = {}
        # Each input is either on disk with this stamp, or absent.
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._absent: set[str] = set()
        # Each folder, with the number of entries and requests that need it.
        self._folders = {"": 1}
        self._unmade: set[str] = set()
        # Folders that are no longer needed, each before its parent.
        self._emptied: list[str] = []
        # How many empty folders wait beside the tree.
        self._spares = 0
        self._requested: list[str] = []
        self._touched: set[str] = set()
        self._needs_search = True
        self._isolated = isolated
        self._watch: Watch | None = None
        with suppress(OSError):
            self._watch = None if left_alone else Watch(root)
        self._watch_folder("")

    def stage(self, added: dict[str, Source], removed: list[str], folders: list[str]) -> list[str]:
        """Brings the tree up to date. Returns the inputs whose origin no longer holds their content."""
        # Folders are held before any is released, so that those needed again are left alone.
        for folder in folders:
            self._hold(folder)
        for path, source in added.items():
            if path not in self._inputs:
                _check_name(path)
                self._hold(parent_of(path))
                self._absent.add(path)
            elif self._inputs[path][0] != source[0]:
                self._take_out(path)
            self._inputs[path] = source
        for path in removed:
            self._take_out(path)
            self._absent.remove(path)
            del self._inputs[path]
            self._release(parent_of(path))
        for folder in self._requested:
            self._release(folder)
        self._requested = folders

        self._replace_folders()
        changed = [path for path in sorted(self._absent) if not self._put_in(path)]
        self._absent = set(changed)
        if self._watch:
            self._watch.skip()
        return changed

    def notice(self) -> list[str] | None:
        """Notes what the action did, before collecting its outputs adds events of its own.

        Returns the inputs that it opened or moved, and the folders that it opened, each ending in a slash
        but for the root; None if that is not known.
        """
        self._touched, complete, opened = self._watch.touched() if self._watch else (set(), False, None)
        # Without namespaces an action can link an input to where no watch sees it, or be root.
        self._needs_search = not (complete and self._isolated)
        if opened is None:
            return None
        return [path for path in opened | self._touched if path in self._inputs or path[-1:] in ("", "/")]

    def restore(self, delivered: Iterable[str], search: bool) -> None:
        """Removes all that the action made or altered. Altered inputs are copied again when needed."""
        spoiled = self._touched & self._stamps.keys()
        if search or spoiled or self._needs_search:
            self._search(spoiled)
        else:
            for path in self._touched.difference(delivered):
                remove(f"{self.root}/{path}")

    def _search(self, spoiled: set[str]) -> None:
        intact, folders = {}, [""]
        for folder in folders:
            place, prefix = f"{self.root}/{folder}", folder and folder + "/"
            self._make_like_new(place)
            for entry in list(os.scandir(place)):
                path = prefix + entry.name
                if path in self._folders and entry.is_dir(follow_symlinks=False):
                    folders.append(path)
                    continue
                if path == self._left_alone:
                    continue
                stamp = self._stamps.get(path)
                if stamp and path not in spoiled and stamp == _stamp(entry.stat(follow_symlinks=False)):
                    intact[path] = stamp
                else:
                    remove(entry.path)
        self._absent |= self._stamps.keys() - intact.keys()
        self._stamps = intact
        self._unmade = self._folders.keys() - folders
        if self._watch:
            # The action may have replaced a folder by another of the same name.
            for folder in self._folders:
                self._watch.forget(folder)
            for folder in folders:
                self._watch_folder(folder)

    def _make_like_new(self, place: str) -> None:
        """`cp -a` and `tar` give a folder another's mode, times and attributes, and it serves again."""
        status = os.stat(place)
        if stat.S_IMODE(status.st_mode) != files.FOLDER_MODE:
            os.chmod(place, files.FOLDER_MODE)
        for name in _attributes(place) - self._inherited:
            with suppress(OSError):
                os.removexattr(place, name)
        if status.st_mtime_ns != status.st_ctime_ns:
            os.utime(place)

    def _replace_folders(self) -> None:
        """Renaming an empty folder costs a third of removing it and making another, and waits for no disk."""
        emptied = iter(self._emptied)
        for folder in sorted(self._unmade):
            place = f"{self.root}/{folder}"
            if (old := next(emptied, None)) is not None:
                os.rename(f"{self.root}/{old}", place)
                if self._watch:
                    self._watch.moved(old, folder)
                continue
            if self._spares:
                self._spares -= 1
                os.rename(f"{self.root}.spare{self._spares}", place)
            else:
                os.mkdir(place)
            self._watch_folder(folder)
        for old in emptied:
            if self._spares < _MOST_SPARES:
                os.rename(f"{self.root}/{old}", f"{self.root}.spare{self._spares}")
                self._spares += 1
            else:
                os.rmdir(f"{self.root}/{old}")
            if self._watch:
                self._watch.forget(old)
        self._unmade, self._emptied = set(), []

    def _watch_folder(self, folder: str) -> None:
        if self._watch:
            try:
                self._watch.add(folder)
            except OSError:  # The user's watches are used up.
                self._watch.close()
                self._watch = None

    def _hold(self, folder: str) -> None:
        while folder not in self._folders:
            _check_name(folder)
            self._folders[folder] = 1
            self._unmade.add(folder)
            folder = parent_of(folder)
        self._folders[folder] += 1

    def _release(self, folder: str) -> None:
        while self._folders[folder] == 1:
            del self._folders[folder]
            if folder in self._unmade:
                self._unmade.remove(folder)
            else:
                self._emptied.append(folder)
            folder = parent_of(folder)
        self._folders[folder] -= 1

    def _take_out(self, path: str) -> None:
        if self._stamps.pop(path, None):
            entry = self._inputs[path][0]
            if isinstance(entry, str):
                os.unlink(f"{self.root}/{path}")
            else:
                self._input_cache.put(entry, f"{self.root}/{path}")
            self._absent.add(path)

    def _put_in(self, path: str) -> bool:
        entry, origin = self._inputs[path]
        place = f"{self.root}/{path}"
        if isinstance(entry, str):
            os.symlink(entry, place)
        elif not self._input_cache.take(entry, place) and not _copy_in(entry, origin, place):
            return False
        self._stamps[path] = _stamp(os.lstat(place))
        return True


def _copy_in(file: File, origin: str, place: str) -> bool:
    sha256, size, executable = file
    source = files.open_regular(origin) if origin else os.open(os.devnull, os.O_RDONLY)
    if source is None:
        return False
    target = files.create(place, executable)
    try:
        if files.digest(source, target) != (sha256, size):
            os.unlink(place)
            return False
        # The fraction depends on the content, so the stamp tells even `cp -p` within one clock tick.
        moment = _INPUT_SECOND * 10**9 + int(sha256[:7], 16)
        os.utime(target, ns=(moment, moment))
        return True
    finally:
        os.close(target)
