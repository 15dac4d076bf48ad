"""Spreads a check of many things over the cores. It is for a process that has one thread."""

from __future__ import annotations

import os

from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")

# Analysis and other builds need cores too.
_MOST_PROCESSES = 4


def count() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def passing(check: Callable[[T], bool], items: list[T]) -> list[T]:
    """Those for which it holds. The share of a process that fails, or cannot be started, is left out."""
    processes = count()
    own, *shares = (items[first::processes] for first in range(processes))
    children = []
    with suppress(OSError):
        for share in shares:
            children.append((share, *_start(check, share)))
    passed = list(filter(check, own))
    for share, child, pipe in children:
        with open(pipe, "rb") as verdicts:
            passed += (item for item, verdict in zip(share, verdicts.read(), strict=False) if verdict)
        os.waitpid(child, 0)
    return passed


def _start(check: Callable[[T], bool], share: list[T]) -> tuple[int, int]:
    """The child, and a pipe that gives a byte for each item."""
    outlet, inlet = os.pipe()
    with open(inlet, "wb") as verdicts:
        if not (child := os.fork()):
            try:
                os.close(outlet)
                verdicts.write(bytes(map(check, share)))
                verdicts.flush()
            finally:
                os._exit(0)
    return child, outlet
