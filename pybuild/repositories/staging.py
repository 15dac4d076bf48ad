"""Lets a folder appear whole or not at all."""

import contextlib
import fcntl
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """An empty folder in which to prepare what is then renamed into `parent`. Others wait meanwhile."""
    parent.mkdir(parents=True, exist_ok=True)
    scratch = parent / "partial"
    with open(parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Under the lock, whatever is here was left by an install that was killed.
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def publish(staged: Path, folder: Path) -> None:
    """Puts `staged` in the place of `folder`, and leaves what was there beside `staged`."""
    with contextlib.suppress(FileNotFoundError):
        folder.rename(staged.with_name(staged.name + ".old"))
    staged.rename(folder)
