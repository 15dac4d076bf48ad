"""Whether any process has a file open for writing, or mapped so that it can write."""

import fcntl
import os
import signal

from pybuild.inotify import is_local


def is_being_written(path: str) -> bool:
    """Raises OSError if the file cannot be opened."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return has_writer(descriptor, path)
    finally:
        os.close(descriptor)


def has_writer(descriptor: int, path: str) -> bool:
    """False where the kernel does not tell: of another user's file, and on a network."""
    try:
        # A writer that comes during the lease is announced by a signal, and the usual one is fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGWINCH)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        # A network file system refuses leases for reasons of its own.
        return isinstance(error, BlockingIOError) and is_local(path)
    return False
