"""Gives the recorded answer to a command, if all that it rests on still holds. In any doubt it gives none."""

from __future__ import annotations

import fcntl
import os
import time

from pybuild.host import glance
from pybuild.quick.looks import concealed, look, status_of
from pybuild.system import checked_file, stamps
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    # A function that says whether something holds, and its arguments.
    Check = tuple[Any, ...]

    class Record(TypedDict):
        # All that the command printed, before and after the time that it took, if it printed that.
        said: tuple[bytes, ...]
        # Each file that it locked, and how.
        locks: list[tuple[str, int]]
        # The arguments of each `look`, with what it gave.
        looks: dict[tuple[object, ...], object]
        # The sources and outputs, as `stamps.batches`.
        files: list[bytes]
        # As `Host.as_known` gives it.
        host: tuple[str, bool, str, str] | None
        # The files that it marked as used.
        marks: list[str]


FOLDER = "quick"
# A record names this version of the code among its looks, so only what is read before those needs a number.
_FORMAT = 1
# With fewer batches, a second process saves less than it costs.
_FEWEST_TO_SHARE = 4


def place_of(output_base: str, argv: list[str], is_terminal: bool) -> str:
    """The path of a command's record."""
    return f"{output_base}/{FOLDER}/{concealed((_FORMAT, argv, os.getcwd(), is_terminal))}"


def has_record(output_base: str, argv: list[str]) -> bool:
    return os.path.exists(place_of(output_base, argv, os.isatty(2)))


def answer(output_base: str, argv: list[str]) -> bool:
    """Whether the command has succeeded, and has said so."""
    start = time.monotonic()
    record: Record | None = checked_file.read(place_of(output_base, argv, os.isatty(2)))
    if not record:
        return False
    locks: list[int] = []
    try:
        for lock, kind in record["locks"]:
            locks.append(os.open(lock, os.O_RDWR))
            fcntl.flock(locks[-1], kind | fcntl.LOCK_NB)
        if not _holds(record):
            return False
        for mark in record["marks"]:
            os.utime(mark)
    except OSError:
        return False
    finally:
        for descriptor in locks:
            os.close(descriptor)
    # A reader such as `head` may have gone.
    with suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write((b"%.2f" % (time.monotonic() - start)).join(record["said"]))
    return True


def _holds(record: Record) -> bool:
    if not all(look(*asked) == known for asked, known in record["looks"].items()):  # type: ignore[arg-type]
        return False
    checks: list[Check] = [(stamps.hold, batch, status_of) for batch in record["files"]]
    if record["host"]:
        # What a new surveyor would do for its first answer.
        memo, try_namespaces, sandbox, identity = record["host"]
        known, batches = glance.recall(memo)
        if known != identity:
            return False
        checks.insert(0, (lambda: glance.kind_of_sandbox(try_namespaces) == sandbox,))
        checks += ((stamps.hold, batch, glance.stamp_of) for batch in batches)
    if len(checks) < _FEWEST_TO_SHARE:
        return all(check(*arguments) for check, *arguments in checks)
    return _all_in_two_processes(checks)


def _all_in_two_processes(checks: list[Check]) -> bool:
    """Each takes the number of its next check from a pipe, which a failure empties."""
    numbers = b"".join(number.to_bytes(2) for number in range(len(checks)))
    queue, inlet = os.pipe()
    # Waiting for room would never end.
    os.set_blocking(inlet, False)
    is_whole = os.write(inlet, numbers) == len(numbers)
    os.close(inlet)

    def work() -> bool:
        while number := os.read(queue, 2):
            check, *arguments = checks[int.from_bytes(number)]
            if not check(*arguments):
                os.read(queue, len(numbers))
                return False
        return is_whole

    holds = False
    if not (child := os.fork()):
        try:
            holds = work()
        finally:
            os._exit(not holds)
    holds = work()
    os.close(queue)
    return os.waitpid(child, 0)[1] == 0 and holds
