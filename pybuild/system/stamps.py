"""What `lstat` gave for many files, in a form that a new process checks quickly."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    # A folder, some names in it, and the stamp of each.
    Folder = tuple[str, list[str], list[object]]

_FILES_IN_A_BATCH = 1000


def by_folder(stamps: Iterable[tuple[str, object]]) -> list[Folder]:
    """Of absolute paths. The root folder is ""."""
    folders: dict[str, Folder] = {}
    for path, stamp in stamps:
        folder, _, name = path.rpartition("/")
        _, names, known = folders.get(folder) or folders.setdefault(folder, (folder, [], []))
        names.append(name)
        known.append(stamp)
    return list(folders.values())


def batches(folders: Iterable[Folder]) -> list[bytes]:
    """Each is decoded only when its turn comes, by whichever process checks it."""
    found: list[list[Folder]] = []
    size = _FILES_IN_A_BATCH
    for folder in folders:
        if size >= _FILES_IN_A_BATCH:
            found.append([])
            size = 0
        found[-1].append(folder)
        size += len(folder[1])
    return list(map(marshal.dumps, found))


def hold(batch: bytes, stamp_of: Callable[[os.stat_result], object]) -> bool:
    try:
        for folder, names, known in marshal.loads(batch):
            # The kernel then has no path to walk for each file.
            descriptor = os.open(folder or "/", os.O_PATH)
            try:
                if [stamp_of(os.lstat(name, dir_fd=descriptor)) for name in names] != known:
                    return False
            finally:
                os.close(descriptor)
    except OSError:
        return False
    return True
