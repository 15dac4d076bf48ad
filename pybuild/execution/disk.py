"""What sources hold, and whether outputs are still as they were made."""

import os
import stat
import time
from collections.abc import Callable
from typing import Any

from pybuild.engine.files import signature
from pybuild.errors import UserError
from pybuild.execution.journal import Journal
from pybuild.store.content import Blob, Link, Tree, blob_of_file

# A file's times are only as fine as its file system's clock, so a fresh file could change again unseen.
_SETTLING_NANOSECONDS = 2 * 10**9
# Called with a path, and whether it is a folder, just before that is looked at.
Watch = Callable[[str, bool], None]


def source_content(path: str, journal: Journal, watch: Watch) -> Blob | Tree:
    """Links are followed, since only what they lead to goes into a sandbox."""
    watch(path, False)
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return _source_tree(path, journal, watch)
        known = journal.get(path)
        if known and known[0] == signature(status):
            return Blob(*known[1])
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"the input {path} is not a regular file")
        settled = time.time_ns() - status.st_ctime_ns > _SETTLING_NANOSECONDS
        blob = blob_of_file(path)
        if settled and signature(os.stat(path)) == signature(status):
            journal.put(path, (signature(status), tuple(blob)))
        return blob
    except OSError as error:
        raise UserError(f"cannot read the input {error.filename}: {error.strerror}") from None


def _source_tree(top: str, journal: Journal, watch: Watch) -> Tree:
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
            elif isinstance(blob := source_content(path, journal, watch), Blob):
                entries.append((path[len(top) + 1 :], blob))
    return Tree(tuple(sorted(entries)))


def output_signature(path: str, watch: Watch) -> Any:
    """A value that changes if the output is touched; () if it is not there."""
    watch(path, False)
    try:
        status = os.lstat(path)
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
