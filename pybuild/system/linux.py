"""The Linux calls that Python's `os` lacks. Each raises OSError."""

import ctypes
import os

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2

libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | str | bytes | None) -> int:
    """Calls a function of the C library that returns -1 on failure."""
    converted = [
        ctypes.c_long(value) if isinstance(value, int) else value and os.fsencode(value)
        for value in arguments
    ]
    result: int = getattr(libc, name)(*converted)
    if result == -1:
        code = ctypes.get_errno()
        paths = [value for value in arguments if isinstance(value, str)]
        raise OSError(code, os.strerror(code), " ".join([name, *paths]))
    return result


def adopt_orphans() -> None:
    """Descendants whose parent exits become this process's children, so none can slip away."""
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_at_parents_end(number: int) -> None:
    """The parent is a thread: the signal comes when that ends, though its process goes on."""
    call("prctl", _PR_SET_PDEATHSIG, number, 0, 0, 0)


def forbid_new_privileges() -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def suspend_capabilities() -> None:
    """It may then open only what its programs may. They still cannot trace it, since it keeps the right."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    failed = libc.capget(header, sets)
    # The two halves of the effective set.
    sets[0] = sets[3] = 0
    if failed or libc.capset(header, sets):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "capset")


def exchange(first: str, second: str) -> bool:
    """Swaps two paths atomically. False if one is missing or the system cannot do it."""
    return hasattr(libc, "renameat2") and not libc.renameat2(
        _AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second), _RENAME_EXCHANGE
    )
