"""One entry into Starlark: what it has been told so far, and the time that it has taken."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pybuild.starlark.source import Source
from pybuild.starlark.wire import Encoder


def time_limit() -> float:
    """The seconds of processor time that one file or one call of a function may take."""
    return float(os.environ.get("PYBUILD_STARLARK_TIMEOUT", 20))


class Finished(BaseException):
    """A resumed file has done what it was run again for."""


@dataclass(slots=True)
class Evaluation:
    """It can be abandoned and started again unseen: Starlark is deterministic, and gets the same answers."""

    arguments: Iterable[Any]
    encoder: Encoder
    source: Source | None = None
    # The arguments, encoded, where they are to be frozen.
    frozen: tuple[Any, ...] | None = None
    # The line and column of the top-level call that is running.
    site: tuple[int, int] = (0, 0)
    returned: list[Any] = field(default_factory=list)
    # How many `init` functions, macros and subrules are running.
    depth: int = 0
    # The text that runs, and the number of answers that it took to reach the last `testing.analysis_test`.
    text: str = ""
    resumable_at: int | None = None
    # The binding garbles an exception's text, so the exception itself waits here.
    error: BaseException | None = None
    # What each callback has returned, and those that a new start has yet to be given, last first.
    answers: list[Any] = field(default_factory=list)
    to_repeat: list[Any] = field(default_factory=list)
    # A callback that can only run while Starlark does not.
    postponed: Callable[[], Any] | None = None
    # How much the process has grown while it ran, as far as the watchdog has seen.
    bytes_taken: int = 0
    _thread: int = 0
    # The thread's processor time, less what counts against the limit. None while nothing counts.
    _origin: float | None = None

    @property
    def subject(self) -> str:
        """What is being run, for a message."""
        if self.source:
            return self.source.filename
        label = next((argument.label for argument in self.arguments if hasattr(argument, "label")), None)
        return f"the implementation of {label}" if label else "a Starlark function"

    def start(self) -> None:
        self.to_repeat = self.answers[::-1]
        self._thread, self._origin = threading.get_ident(), time.thread_time()

    def seconds(self) -> float:
        """The processor time since the last start. Any thread may ask."""
        origin = self._origin
        if origin is None:
            return 0
        return time.clock_gettime(time.pthread_getcpuclockid(self._thread)) - origin

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        counted, self._origin = self.seconds(), None
        try:
            yield
        finally:
            self._origin = time.thread_time() - counted
