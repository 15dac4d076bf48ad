"""The questions that a command can put to the system. Each gives a value that marshal can hold."""

from __future__ import annotations

import _blake2
import _operator
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The same as the engine's `signature`.
status_of = _operator.attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
# What stays the same of a folder while files come and go in it.
presence_of = _operator.attrgetter("st_ino", "st_mode", "st_uid")
# The kind of an entry in a listing.
LINK = "link"
# The lines of /proc/cpuinfo that differ at each reading.
_CLOCK_SPEEDS = (b"cpu MHz", b"bogomips")


def look(kind: str, *arguments: Any) -> object:
    """A failure is an answer too."""
    try:
        return _KINDS[kind](*arguments)
    except OSError as error:
        return error.errno


def _listing(path: str) -> object:
    with os.scandir(path) as entries:
        return {
            entry.name: LINK if entry.is_symlink() else (entry.is_dir(), entry.is_file()) for entry in entries
        }


def _content(path: str) -> object:
    import xxhash

    digest = xxhash.xxh3_128()
    # A pipe may have taken the file's place.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if path == "/proc/cpuinfo":
            return [line for line in file if not line.startswith(_CLOCK_SPEEDS)]
        while chunk := file.read(1 << 16):
            digest.update(chunk)
    return digest.digest()


def concealed(value: object) -> str:
    """A digest, since a variable or a flag may hold a password. Importing hashlib would load OpenSSL."""
    return _blake2.blake2s(ascii(value).encode()).hexdigest()


def _variables(prefixes: tuple[str, ...]) -> object:
    return concealed(sorted(item for item in os.environ.items() if item[0].startswith(prefixes)))


def _process() -> object:
    """Which pybuild this is, and as whom it runs."""
    user = os.geteuid(), os.getegid(), os.getgroups()
    return __file__, sys.executable, sys.getfilesystemencoding(), user


_KINDS: dict[str, Callable[..., object]] = {
    "status": lambda path, follow: status_of(os.stat(path, follow_symlinks=follow)),
    "presence": lambda path, follow: presence_of(os.stat(path, follow_symlinks=follow)),
    "listing": _listing,
    "content": _content,
    "link": os.readlink,
    "access": os.access,
    "variable": lambda name: concealed(os.environ.get(name)),
    "variables": _variables,
    "process": _process,
}
