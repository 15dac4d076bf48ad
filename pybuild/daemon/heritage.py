"""What a process gets from its parent, hands on to actions, and cannot take on from a later client.

The client reads it for every command, so this imports little.
"""

import os
import sys

from pybuild.daemon.protocol import PACKAGE
from pybuild.system.variables import READ_ONCE

_STATUS = (
    b"Uid", b"Gid", b"Groups", b"Cap", b"NoNewPrivs", b"Seccomp", b"Specul", b"THP_enabled",
    b"Cpus_allowed", b"Mems_allowed",
)  # fmt: skip
_FILES = ("limits", "personality", "oom_score_adj", "coredump_filter", "timerslack_ns", "attr/current")
_NAMESPACES = ("mnt", "net", "user", "pid", "ipc", "uts", "time", "cgroup")


def heritage(environment: dict[str, str]) -> str:
    """Two processes are alike if this is equal, and their control groups are alike."""
    return ascii(
        (
            sys.executable,
            PACKAGE,
            sys.getfilesystemencoding(),
            sorted(item for item in environment.items() if item[0].startswith(READ_ONCE)),
            [line for line in _read("status").splitlines() if line.startswith(_STATUS)],
            [_read(name) for name in _FILES],
            [_namespace(name) for name in _NAMESPACES],
            # The root folder's inode and device, which `chroot` changes.
            os.stat("/")[1:3],
            os.getpriority(os.PRIO_PROCESS, 0),
            os.sched_getscheduler(0),
            os.sched_getparam(0).sched_priority,
        )
    )


def control_groups() -> bytes:
    return _read("cgroup")


def _read(name: str) -> bytes:
    """Nothing, if this kernel lacks it."""
    try:
        descriptor = os.open(f"/proc/self/{name}", os.O_RDONLY)
        try:
            return os.read(descriptor, 1 << 16)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _namespace(name: str) -> str:
    try:
        return os.readlink(f"/proc/self/ns/{name}")
    except OSError:
        return ""
