"""Which way a figure is better."""

import re
from collections.abc import Iterable
from enum import Enum
from fnmatch import fnmatchcase

from pybuild.analysis.figures import DURATION_UNIT, RATE_UNIT, Limit

_SLOWEST_CALL = re.compile(r"(^|\W)max_(ns|us|ms|s)$")


class Better(Enum):
    LOWER = "lower"
    HIGHER = "higher"
    NEITHER = "neither"


# What the built-in rules report, by itself or after a subject and a dot.
_KNOWN = {
    "accuracy": Better.HIGHER,
    **dict.fromkeys(("max_error", "max_ulps", "registers"), Better.LOWER),
    **dict.fromkeys(("shared_bytes", "stack_bytes", "spill_load_bytes", "spill_store_bytes"), Better.LOWER),
    **dict.fromkeys(("calls", "expected"), Better.NEITHER),
}


def better(figure: str, directions: Iterable[tuple[str, str]], limits: Iterable[Limit]) -> Better | None:
    """None if nothing says. Of the test's `directions`, the last that matches holds."""
    if said := [way for pattern, way in directions if pattern == figure or fnmatchcase(figure, pattern)]:
        return Better(said[-1])
    sides = {limit.relation[0] for limit in limits if limit.figure == figure}
    if sides == {"<"}:
        return Better.LOWER
    if sides == {">"} or RATE_UNIT.search(figure):
        return Better.HIGHER
    return Better.LOWER if DURATION_UNIT.search(figure) else _KNOWN.get(figure.rpartition(".")[2])


def is_slowest_call(figure: str) -> bool:
    """Such a figure measures what interrupted the test."""
    return bool(_SLOWEST_CALL.search(figure))
