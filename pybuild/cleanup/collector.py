"""Removes what has not been used for a time. `pybuild.store.marks` says how builds are kept safe from it."""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Callable

from pybuild.cleanup.inventory import DOOMED, Amount, Entry, Inventory, Kind, measure
from pybuild.store import marks
from pybuild.store.removal import remove


def collect(
    cache_dir: str, max_age: float, interrupted: threading.Event, warn: Callable[[str], None]
) -> dict[Kind, Amount]:
    """Gives what was removed. Raises OSError."""

    def alone(name: str, other: str) -> contextlib.AbstractContextManager[None]:
        waiting = f"waiting for {other}"
        return marks.locked(f"{cache_dir}/{name}", fcntl.LOCK_EX, interrupted, lambda: warn(waiting))

    with alone("gc.lock", "another 'pybuild cache gc'"):
        # Renaming is quick, so builds hardly wait; and no folder is ever seen half deleted.
        with alone(marks.LOCK, "a command that is loading or fetching"):
            inventory = Inventory(cache_dir)
            doomed = [_set_aside(entry, inventory) for entry in inventory.unused_since(time.time() - max_age)]
        for folder in inventory.linked_folders():
            warn(f"{folder} is a link, so it is left as it is: other cache folders may share it")
        removed = measure(doomed)
        for path in inventory.left_over():
            remove(str(path))
    return removed


def _set_aside(entry: Entry, inventory: Inventory) -> Entry:
    renamed = []
    for path in entry.paths:
        # A running build removes the marker of a test that has passed.
        with contextlib.suppress(FileNotFoundError):
            renamed.append(path.rename(path.with_name(DOOMED + os.urandom(8).hex())))
    inventory.mark_of(entry.paths[0]).unlink(missing_ok=True)
    return entry._replace(paths=renamed)
