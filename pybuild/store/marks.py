"""What commands tell `pybuild cache gc` of the toolchains and repositories that they share.

A command keeps the collector out while it looks for such folders. Before it lets the collector in, it marks
those that it found with the time. The collector spares all that was marked since the oldest running command
began to mark.
"""

import contextlib
import fcntl
import os
import threading
from collections.abc import Callable, Iterable, Iterator

from pybuild.workspace import WORKSPACE_MARK

# In the cache folder.
LOCK = "lock"
# In an output base: the running command's lock, and the workspace's path, which it marks before all else.
BASE_LOCK = "lock"


class Marks:
    def __init__(self, cache_dir: str, interrupted: threading.Event) -> None:
        self._cache_dir = cache_dir
        self._interrupted = interrupted
        self._lock = contextlib.ExitStack()

    def keep_collector_out(self, warn: Callable[[str], None]) -> None:
        """Raises OSError."""
        path, waiting = f"{self._cache_dir}/{LOCK}", "waiting for 'pybuild cache gc'"
        self._lock.enter_context(locked(path, fcntl.LOCK_SH, self._interrupted, lambda: warn(waiting)))

    def let_collector_in(self) -> None:
        self._lock.close()

    def mark_workspace(self, workspace: str, output_base: str) -> None:
        _mark(f"{output_base}/{WORKSPACE_MARK}", os.fsencode(workspace))

    def mark(self, folders: Iterable[str]) -> None:
        """Those that are not in the cache folder are passed over. Raises OSError."""
        top = self._cache_dir + "/"
        for folder in folders:
            if folder.startswith(top) and not folder.startswith("workspaces/", len(top)):
                _mark(mark_of(self._cache_dir, folder), b"")


def mark_of(cache_dir: str, folder: str) -> str:
    """An empty file. The folder's own times must stay, since the engine watches them."""
    return f"{cache_dir}/used/{folder.removeprefix(cache_dir + '/').replace('/', '%')}"


@contextlib.contextmanager
def locked(path: str, kind: int, interrupted: threading.Event, on_wait: Callable[[], None]) -> Iterator[None]:
    """Raises OSError, and KeyboardInterrupt."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a+b", buffering=0) as lock:
        if not try_lock(lock.fileno(), kind):
            on_wait()
            while not try_lock(lock.fileno(), kind):
                if interrupted.wait(0.05):
                    raise KeyboardInterrupt
        yield


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _mark(path: str, content: bytes) -> None:
    try:
        os.utime(path)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
