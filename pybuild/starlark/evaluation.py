"""One entry into Starlark: what it has been told so far, and the time that it has taken."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from pybuild.errors import ExitCode, UserError
from pybuild.starlark.wire import Encoder

_FREE_STARTS = 16
# Copying so many items takes longer than giving one answer again.
_ITEMS_PER_ANSWER = 16


def time_limit() -> float:
    """The seconds of processor time that one file or one call of a function may take."""
    return float(os.environ.get("PYBUILD_STARLARK_TIMEOUT", 600))


def compiles_rules() -> bool:
    """Whether the built-in rules run as Python's bytecode."""
    chosen = os.environ.get("PYBUILD_RULES") or "compiled"
    if chosen not in ("compiled", "starlark-go"):
        problem = f"PYBUILD_RULES must be 'compiled' or 'starlark-go', not {chosen!r}"
        raise UserError(problem, exit_code=ExitCode.BAD_COMMAND_LINE)
    return chosen == "compiled"


def too_long() -> UserError:
    return UserError(f"evaluation took more than {time_limit():g} seconds")


@dataclass(slots=True)
class Journal:
    """What the host has answered a compiled function, so that it can start again and do nothing twice."""

    answers: list[Any] = field(default_factory=list)
    # Last first.
    to_repeat: list[Any] = field(default_factory=list)


class File(Protocol):
    """What an evaluation knows of its `Source`."""

    filename: str
    parameters: dict[str, tuple[str, ...]]


class Finished(BaseException):
    """A resumed file has done what it was run again for."""


@dataclass(slots=True)
class Evaluation:
    """It can be abandoned and started again unseen: Starlark is deterministic, and gets the same answers."""

    arguments: Iterable[Any]
    encoder: Encoder
    source: File | None = None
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
    # That of the compiled function that it is calling.
    journal: Journal | None = None
    # How often a frozen value has started it again, and the items that were copied instead since then.
    new_starts: int = 0
    copied: int = 0
    # The steps of compiled loops since the time was checked.
    steps: int = 0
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
        self._start_clock()

    def may_start_again(self, items: int) -> bool:
        """For a frozen value. A loop over many would take quadratic time, so after a few most are copied."""
        self.copied += items
        if self.new_starts >= _FREE_STARTS and self.copied < _ITEMS_PER_ANSWER * len(self.answers):
            return False
        self.new_starts, self.copied = self.new_starts + 1, 0
        return True

    def _start_clock(self) -> None:
        self._thread, self._origin = threading.get_ident(), time.thread_time()

    def seconds(self) -> float:
        """The processor time since the last start. Any thread may ask."""
        origin = self._origin
        if origin is None:
            return 0
        return time.clock_gettime(time.pthread_getcpuclockid(self._thread)) - origin

    def check_time(self) -> None:
        """For compiled code, whose clock starts only once it has looped for a while: most never does."""
        self.steps = 0
        if self._origin is None:
            self._start_clock()
        elif self.seconds() > time_limit():
            raise too_long()

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        counted, self._origin, self._thread = self.seconds(), None, threading.get_ident()
        try:
            yield
        finally:
            self._origin = time.thread_time() - counted
