"""Ends a process whose Starlark has run away. Nothing else can stop Go in the middle of one operation."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator

from pybuild.errors import ExitCode
from pybuild.starlark.evaluation import time_limit
from pybuild.starlark.interpreter import Interpreter

_TICK_SECONDS = 0.05
# Starlark's own time limit gives the better message, so it gets the first chance.
_GRACE_SECONDS = 3
# After Ctrl-C. An evaluation that ends within this time leaves the resident process alive.
_PATIENCE_SECONDS = 1


def resident_bytes() -> int:
    with open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def guarding_starlark(give_up: Callable[[int], None], interrupted: threading.Event) -> Iterator[None]:
    """`give_up` ends the process with an exit code, once the user has been told why."""
    finished = threading.Event()
    threading.Thread(target=_guard, args=(finished, give_up, interrupted), daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _guard(finished: threading.Event, give_up: Callable[[int], None], interrupted: threading.Event) -> None:
    most_bytes = int(os.environ.get("PYBUILD_STARLARK_MEMORY", 2 << 30))
    evaluation, size, waited = None, 0, 0.0
    while not finished.wait(_TICK_SECONDS):
        earlier, earlier_size = evaluation, size
        if (evaluation := Interpreter.running) is None:
            continue
        size = resident_bytes()
        if evaluation is not earlier:
            continue
        # A sum, since other evaluations may run in between.
        evaluation.bytes_taken += size - earlier_size
        if interrupted.is_set() and evaluation.seconds():
            waited += _TICK_SECONDS
        code = ExitCode.BUILD_FAILED
        if waited > _PATIENCE_SECONDS:
            problem, code = "was interrupted", ExitCode.INTERRUPTED
        elif evaluation.bytes_taken > most_bytes:
            problem = f"needs more than {most_bytes >> 20} MiB of memory"
        elif evaluation.seconds() > time_limit() + _GRACE_SECONDS:
            problem = f"took more than {time_limit():g} seconds"
        else:
            continue
        with contextlib.suppress(OSError):
            print(f"ERROR: {evaluation.subject}: evaluation {problem}", file=sys.stderr, flush=True)
        give_up(code)
