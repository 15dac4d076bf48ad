"""Runs a program for a fetch, outside the sandbox, so that it can be timed out and interrupted."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

# Inside a git hook these would point git at the user's own repository.
_HIDDEN = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class Finished(NamedTuple):
    # None if it ran out of time.
    code: int | None
    stdout: bytes
    stderr: bytes


def inherited(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if name not in _HIDDEN}
    return kept | {"GIT_TERMINAL_PROMPT": "0"}


def run(
    command: list[str],
    folder: str,
    environment: Mapping[str, str],
    check_wanted: Callable[[], None],
    seconds: float = float("inf"),
) -> Finished:
    """`check_wanted` is called now and then, and stops the program by raising."""
    deadline = time.monotonic() + seconds
    # Files and not pipes, which a server that the program leaves behind would hold open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        code = None
        try:
            while code is None and time.monotonic() < deadline:
                check_wanted()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    code = process.wait(0.05)
        finally:
            if code is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        out.seek(0)
        err.seek(0)
        return Finished(code, out.read(), err.read())
