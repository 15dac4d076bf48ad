"""Whether the resident process would still give what a process started by this client would."""

import contextlib
import os
import re
from pathlib import Path

from pybuild import inotify
from pybuild.daemon import protocol
from pybuild.daemon.heritage import control_groups
from pybuild.own_files import code_stamps, places, stamp
from pybuild.system import linux

# systemd gives each terminal, editor and login of a user a control group of its own.
_USERS_GROUP = re.compile(rb"(/user\.slice/user-\d+\.slice)((?:/.*)?)")
_LIMITS = (
    "memory.max", "memory.high", "memory.swap.max", "cpu.max", "cpu.weight", "cpu.idle", "io.max", "pids.max",
)  # fmt: skip
_NO_LIMIT = {"cpu.max": b"max 100000", "cpu.weight": b"100", "cpu.idle": b"0", "io.max": b""}
_IOPRIO_GET = {"x86_64": 252, "aarch64": 31}
_IOPRIO_OF_PROCESS = 1


class Origin:
    def __init__(self) -> None:
        # The starter's own word, since Python and Go have changed some of it in this process.
        starter, _, self._heritage = os.environ.pop(protocol.STARTER_VARIABLE).partition(" ")
        self._starter = int(starter)
        self._code = _Code()

    def suits(self, client: int, heritage: str, groups: bytes) -> bool:
        # Else a process that differs from its own child would start one server after another.
        if client == self._starter and heritage == self._heritage:
            self._starter = -1
            return self._code.is_current()
        return (
            heritage == self._heritage
            and are_alike(groups, control_groups())
            and _disk_priority(client) == _disk_priority(0)
            and _may_inspect(client)
            and self._code.is_current()
        )


class _Code:
    """What this process has loaded. Its files are looked at only after an event in one of their folders."""

    def __init__(self) -> None:
        self._places = {path: stamp(path) for path in (protocol.PACKAGE, *places())}
        self._files = code_stamps()
        self._was_checked = False
        self._inotify: inotify.Inotify | None = None
        with contextlib.suppress(OSError):
            watches = inotify.Inotify()
            for folder in {os.path.dirname(path) for path in self._files}:
                watches.add(folder, inotify.NAMES | inotify.CONTENT)
            self._inotify = watches if inotify.is_local(protocol.PACKAGE) else None

    def is_current(self) -> bool:
        is_quiet = self._inotify and not self._inotify.drain() and self._was_checked
        self._was_checked = True
        stamps = self._places if is_quiet else self._places | self._files
        return all(stamp(path) == known for path, known in stamps.items())


def are_alike(first: bytes, second: bytes, top: str = "/sys/fs/cgroup") -> bool:
    """Each is the text of a /proc/PID/cgroup. A user's own groups count only by their limits."""
    return first == second or _meaning(first, top) == _meaning(second, top)


def _meaning(groups: bytes, top: str) -> list[object]:
    meaning: list[object] = []
    for line in groups.splitlines():
        if not (line.startswith(b"0::") and (found := _USERS_GROUP.fullmatch(line, 3))):
            meaning.append(line)
            continue
        folder, limits = Path(top + os.fsdecode(found[1])), set()
        for part in os.fsdecode(found[2]).split("/")[1:]:
            folder /= part
            for name in _LIMITS:
                with contextlib.suppress(OSError):
                    if (value := (folder / name).read_bytes().strip()) != _NO_LIMIT.get(name, b"max"):
                        limits.add((name, value))
        meaning += (found[1], limits) if folder.is_dir() else (line,)
    return meaning


def _disk_priority(process: int) -> int | None:
    """What `ionice` sets. /proc does not show it, and the client has no time to import ctypes."""
    with contextlib.suppress(KeyError, OSError):
        return linux.call("syscall", _IOPRIO_GET[os.uname().machine], _IOPRIO_OF_PROCESS, process)
    return None


def _may_inspect(process: int) -> bool:
    """Not if Landlock confines this process in a way that the other is free of. Nothing else shows that."""
    try:
        os.readlink(f"/proc/{process}/exe")
    except OSError as error:
        return not isinstance(error, PermissionError) or os.readlink("/proc/self") != str(os.getpid())
    return True
