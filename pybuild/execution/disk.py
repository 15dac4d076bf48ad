"""What sources hold, and whether outputs are still as they were made."""

import functools
import os
import stat
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from pybuild.engine.files import signature
from pybuild.errors import UserError
from pybuild.execution.journal import Journal
from pybuild.store.content import Blob, Link, Tree, blob_of_file
from pybuild.store.writers import is_being_written

# A file's times are only as fine as its file system's clock, so a fresh file could change again unseen.
_SETTLING_NANOSECONDS = 2 * 10**9
# Like os.lstat, and later changes to the path will be heard of; with True, to the names in that folder too.
Watch = Callable[[str, bool], os.stat_result]


class Source(NamedTuple):
    content: Blob | Tree
    # Where its links lead. Two sources that are one file differ from two that are equal.
    real_paths: tuple[str, ...]


class SourceReader:
    """Remembers where folders lead, so it is made anew whenever the disk may have changed."""

    def __init__(self, journal: Journal, doubt: Callable[[str], None] = lambda path: None) -> None:
        """`doubt` is told of each path whose signature does not stand for what was read there."""
        self._doubt = doubt
        self._journal = journal
        self._real_folder = functools.cache(os.path.realpath)

    def read(self, path: str, watch: Watch) -> Source:
        """Links are followed, since only what they lead to goes into a sandbox."""
        real_paths: list[str] = []
        try:
            content = self._content(path, watch, real_paths)
        except OSError as error:
            raise UserError(f"cannot read the input {error.filename}: {error.strerror}") from None
        return Source(content, tuple(sorted(real_paths)))

    def real_path(self, path: str) -> str:
        """It is the same for all names of one file. For a file with hard links it is no path."""
        try:
            return self._follow(path, os.lstat(path))[0]
        except OSError:
            return path

    def _follow(self, path: str, status: os.stat_result) -> tuple[str, os.stat_result]:
        if stat.S_ISLNK(status.st_mode):
            status, path = os.stat(path), os.path.realpath(path)
        if status.st_nlink > 1 and stat.S_ISREG(status.st_mode):
            return f"inode {status.st_dev} {status.st_ino}", status
        folder, _, name = path.rpartition("/")
        return f"{self._real_folder(folder or '/')}/{name}", status

    def _content(self, path: str, watch: Watch, real_paths: list[str]) -> Blob | Tree:
        real, status = self._follow(path, watch(path, False))
        if real != path:
            real_paths.append(real)
            self._doubt(path)
        if stat.S_ISDIR(status.st_mode):
            return self._tree(path, watch, real_paths)
        known = self._journal.get(path)
        if known and known[0] == signature(status):
            return Blob(*known[1])
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"the input {path} is not a regular file")
        settled = is_settled(path, status)
        blob = blob_of_file(path)
        if settled and signature(os.stat(path)) == signature(status):
            self._journal.put(path, (signature(status), tuple(blob)))
        else:
            self._doubt(path)
        return blob

    def _tree(self, top: str, watch: Watch, real_paths: list[str]) -> Tree:
        entries: list[tuple[str, Blob | Link]] = []
        folders: list[tuple[str, tuple[str, ...]]] = [(top, ())]
        for folder, above in folders:
            watch(folder, True)
            if (real := os.path.realpath(folder)) in above:
                raise UserError(f"the input {top} holds a link that leads back into itself, {folder}")
            for name in os.listdir(folder):
                path = f"{folder}/{name}"
                if os.path.isdir(path):
                    folders.append((path, (*above, real)))
                elif isinstance(blob := self._content(path, watch, real_paths), Blob):
                    entries.append((path[len(top) + 1 :], blob))
        return Tree(tuple(sorted(entries)))


def is_settled(path: str, status: os.stat_result) -> bool:
    """Whether its signature will differ after any further change. Raises OSError."""
    if time.time_ns() - status.st_ctime_ns <= _SETTLING_NANOSECONDS:
        return False
    # Nor do the times move at each write to a memory-mapped file.
    return stat.S_ISDIR(status.st_mode) or (stat.S_ISREG(status.st_mode) and not is_being_written(path))


def output_signature(path: str, watch: Watch) -> Any:
    """A value that changes if the output is touched; () if it is not there."""
    try:
        status = watch(path, False)
        if not stat.S_ISDIR(status.st_mode):
            return signature(status)
        found = {}
        folders = [path]
        for folder in folders:
            watch(folder, True)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.is_symlink():
                        found[entry.path[len(path) :]] = os.readlink(entry.path)
                    else:
                        found[entry.path[len(path) :]] = output_signature(entry.path, watch)
        return found
    except OSError:
        return ()
