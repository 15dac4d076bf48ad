"""The one place that locks, stages and renames the folders of repositories. Each is whole or absent."""

import contextlib
import fcntl
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from pybuild.events import Events
from pybuild.store.marks import take_lock
from pybuild.store.removal import remove


class Store:
    """Any thread may use it. Its methods raise OSError."""

    def __init__(self, events: Events, interrupted: threading.Event) -> None:
        self._events = events
        self._interrupted = interrupted

    @contextlib.contextmanager
    def locked(self, path: str, what: str) -> Iterator[None]:
        """Has `path` to itself. A wait names `what`, and Ctrl-C ends it."""
        waiting = f"waiting for another pybuild command before fetching {what}"
        lock = take_lock(
            f"{path}.lock", fcntl.LOCK_EX, self._interrupted, lambda: self._events.warning(waiting)
        )
        try:
            yield
        finally:
            os.close(lock)

    @contextlib.contextmanager
    def staging(self, scratch: str, what: str) -> Iterator[Path]:
        """Makes `scratch` an empty folder, in which to prepare what is then published beside it."""
        with self.locked(scratch, what):
            # Under the lock, whatever is here was left by a command that was killed.
            remove(scratch)
            os.mkdir(scratch)
            try:
                yield Path(scratch)
            finally:
                remove(scratch)

    def publish(self, staged: Path, folder: str) -> None:
        """Puts `staged` in the place of `folder`, and leaves what was there beside `staged`."""
        with contextlib.suppress(FileNotFoundError):
            os.rename(folder, f"{staged}.old")
        staged.rename(folder)

    @contextlib.contextmanager
    def in_place(self, home: str, earlier: str | None) -> Iterator[str]:
        """An empty folder in `home`, for what may hold its own path and so is never moved.

        `home` must be `locked`, and keeps only the folder named `earlier`. The new name was never used, so
        nothing that is known of another folder is taken to be of this one. It counts once it is recorded.
        """
        self.keep_only(home, earlier)
        os.makedirs(folder := f"{home}/{os.urandom(4).hex()}")
        try:
            yield folder
        except BaseException:
            self.keep_only(home, None)
            raise

    def keep_only(self, home: str, name: str | None) -> None:
        os.makedirs(home, exist_ok=True)
        for other in set(os.listdir(home)) - {name}:
            remove(f"{home}/{other}")

    def is_sound(self, folder: str) -> bool:
        """Whether a folder that was made here can be used as it is."""
        return os.path.isdir(folder)
