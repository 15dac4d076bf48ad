"""Limits which files a process can open, where namespaces are refused."""

from __future__ import annotations

import os
import struct

from pybuild.sandbox import namespaces
from pybuild.sandbox.files import is_within
from pybuild.system import linux
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import Access

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SIGNALS = 2


def version() -> int:
    """0 if there is no usable Landlock. Version 1 forbids every rename between folders."""
    try:
        found = linux.call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0
    return found if found > 1 else 0


def kind_of_plain_sandbox() -> str:
    return "landlock" if version() else "plain"


def restrict(writable: tuple[str, ...], access: Access, hidden: tuple[str, ...]) -> None:
    """Confines this process and its descendants, if the kernel can."""
    abi = version()
    if not abi:
        return
    everything = (_TRUNCATE << 1 if abi >= 3 else _TRUNCATE) - 1
    attributes = struct.pack("QQQ", everything, 0, _SCOPE_SIGNALS if abi >= 6 else 0)
    ruleset = linux.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    def allow(path: str, rights: int) -> None:
        with suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_PATH)
            rights &= everything if os.path.isdir(path) else everything & _ON_FILES
            linux.call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)

    def allow_around_hidden(path: str, rights: int) -> None:
        # A rule covers all that is below its folder, so a hidden folder's siblings are named one by one.
        if not any(is_within(folder, path) and folder != path for folder in hidden):
            allow(path, rights)
            return
        with suppress(PermissionError, FileNotFoundError):
            for entry in list(os.scandir(path)):
                if not entry.is_symlink() and entry.path not in hidden:
                    allow_around_hidden(entry.path, rights)

    for path in namespaces.host_paths(access).values():
        if path not in hidden or not namespaces.is_system_folder(path):
            allow_around_hidden(path, _READ | (_WRITE_FILE if path.startswith("/dev/") else 0))
    allow("/proc", _READ)
    if namespaces.names_threads(access):
        # A rule cannot name the folders of processes that have yet to start.
        allow("/proc", _WRITE_FILE | _TRUNCATE)
        # A program finds its devices by listing /dev.
        allow("/dev", _READ_FOLDER)
    for path in (*namespaces.DEVICES, "/dev/ptmx", "/dev/pts"):
        allow(path, _ON_FILES)
    for path in ("/tmp", "/dev/shm"):
        guarded = (*hidden, *(os.path.realpath(place) for _, place, _ in access["installations"]))
        if not any(is_within(folder, path) for folder in guarded):
            allow(path, everything)
    for path in writable:
        allow(path, everything)
    linux.forbid_new_privileges()
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
