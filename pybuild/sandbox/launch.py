"""Starts one program, with nothing of this process but the streams that it is given."""

from __future__ import annotations

import errno
import os

from pybuild.system.quick_imports import signal, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Mapping, Sequence
    from typing import TypeAlias

    # Yields jobs, and takes their statuses. It ends with an exit code and last words for the log.
    Running: TypeAlias = Generator["Job", list[int], tuple[int, bytes]]


class Job:
    """Processes that run together: the leader of a group, or several in the supervisor's own."""

    def __init__(self, processes: list[int], under_supervisor: bool = False) -> None:
        self.processes = processes
        self.under_supervisor = under_supervisor


def spawn(
    path: str,
    argv: tuple[str, ...],
    env: Mapping[str, str] | Mapping[bytes, bytes],
    streams: Sequence[int],
    group: int = 0,
) -> int:
    """`streams` become its standard input, output and error. It leads a process group, or joins `group`."""
    return os.posix_spawn(
        path,
        argv,
        env,
        file_actions=[(os.POSIX_SPAWN_DUP2, own, its) for its, own in enumerate(streams) if own != its],
        # Not setsid, which conda-forge's Python lacks. The worker has a session of its own already.
        setpgroup=group,
        # Python ignores these, and a command would inherit that.
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
    )


def start(argv: tuple[str, ...], env: dict[str, str], *streams: int) -> int:
    """Finds the program as a shell would, and says why if it cannot be started."""
    program = argv[0] if "/" in argv[0] else _look_up(argv[0], env.get("PATH"))
    try:
        return spawn(program, argv, env, streams)
    except OSError as error:
        if error.errno == errno.ENOEXEC and _is_text(program):
            return spawn("/bin/sh", ("/bin/sh", "--", program, *argv[1:]), env, streams)
        if error.errno == errno.ENOENT and os.path.exists(program):
            raise OSError(error.errno, "its interpreter or dynamic loader is missing") from None
        raise


def _look_up(name: str, search_path: str | None) -> str:
    if search_path is None:
        raise OSError(errno.ENOENT, "the action has no PATH")
    for folder in search_path.split(":"):
        program = f"{folder or '.'}/{name}"
        if os.access(program, os.X_OK) and not os.path.isdir(program):
            return program
    raise OSError(errno.ENOENT, f"not found in PATH={search_path}")


def _is_text(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"\0" not in file.readline(256)
    return False
