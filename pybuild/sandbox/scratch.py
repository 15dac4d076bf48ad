"""A pool's share of the scratch folder, which other processes may be using too."""

import fcntl
import os
import tempfile
import time
from contextlib import suppress

from pybuild.store.removal import remove

_KEPT_SECONDS = 24 * 3600


class Claim:
    """A folder that is locked for as long as its process lives. Making one clears those of the dead."""

    def __init__(self, scratch: str) -> None:
        os.makedirs(scratch, exist_ok=True)
        # This keeps others from taking the new folder for abandoned before it is locked.
        turn = _lock(scratch, fcntl.LOCK_EX)
        try:
            _clear_abandoned(scratch)
            self.folder = tempfile.mkdtemp(prefix="pool-", dir=scratch)
            self._descriptor = _lock(self.folder, fcntl.LOCK_EX)
        finally:
            os.close(turn)

    def release(self) -> None:
        remove(self.folder)
        os.close(self._descriptor)


def new_kept_folder(scratch: str) -> str:
    """A folder that outlives its pool, for a day."""
    return tempfile.mkdtemp(prefix="kept-", dir=scratch)


def _lock(folder: str, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _clear_abandoned(scratch: str) -> None:
    for entry in list(os.scandir(scratch)):
        # What is in use, or cannot be removed now, is left for the next pool.
        with suppress(OSError):
            if entry.name.startswith("pool-"):
                os.close(_lock(entry.path, fcntl.LOCK_EX | fcntl.LOCK_NB))
                remove(entry.path)
            elif entry.name.startswith("kept-") and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                remove(entry.path)
