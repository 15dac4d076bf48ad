"""File operations that hold up against whatever an action left behind."""

from __future__ import annotations

import errno
import hashlib
import os
import stat

from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import File

OUTPUT_ROOT = "pybuild-out"
FOLDER_MODE = 0o755

_CHUNK = 1 << 18


def file_mode(executable: bool) -> int:
    return 0o555 if executable else 0o444


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def open_regular(path: str) -> int | None:
    """A descriptor for reading, or None if no regular file is there."""
    try:
        # O_NONBLOCK keeps a named pipe from hanging the build.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO):
            return None
        raise
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return descriptor
    os.close(descriptor)
    return None


def digest(source: int, copy_to: int | None = None) -> tuple[str, int]:
    """The SHA-256 and size of what is read from a descriptor, which is then closed."""
    try:
        sha256, size = hashlib.sha256(), 0
        while chunk := os.read(source, _CHUNK):
            sha256.update(chunk)
            size += len(chunk)
            while copy_to is not None and chunk:
                chunk = chunk[os.write(copy_to, chunk) :]
        return sha256.hexdigest(), size
    finally:
        os.close(source)


def create(path: str, executable: bool) -> int:
    """A descriptor for writing a new read-only file. It never follows a link at `path`."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, file_mode(executable))


def copy(source: int, destination: str, executable: bool) -> File:
    """Closes `source`."""
    try:
        target = create(destination, executable)
    except OSError:
        os.close(source)
        raise
    try:
        return (*digest(source, target), executable)
    finally:
        os.close(target)


def make_folder(exec_root: str, path: str) -> None:
    """Makes `path` a chain of real folders, so that nothing is written through a link.

    Files and links in the way are left over from other builds, and are replaced. Links outside the
    output root lead to sources, and are refused.
    """
    current = exec_root
    for depth, name in enumerate(path.split("/") if path else ()):
        current = f"{current}/{name}"
        try:
            mode = os.lstat(current).st_mode
        except FileNotFoundError:
            os.makedirs(current, exist_ok=True)
            continue
        if stat.S_ISDIR(mode):
            continue
        if stat.S_ISLNK(mode) and not is_within(path, OUTPUT_ROOT):
            raise OSError(errno.EPERM, "Will not write through a link to sources", current)
        if stat.S_ISLNK(mode) and depth == 0:
            continue
        with suppress(FileNotFoundError, IsADirectoryError):  # Another worker may be first.
            os.unlink(current)
        os.makedirs(current, exist_ok=True)
