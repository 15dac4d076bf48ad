"""The figures that tests report: what their attributes and names say before they run."""

import math
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from fnmatch import fnmatchcase
from typing import NamedTuple

from pybuild.errors import UserError

# check_limits.awk has the same.
NUMBER = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_BOUND = re.compile(rf"\s*(<=|<|>=|>|==)\s*({NUMBER})\s*")
_TIME = "ns|us|ms|s|seconds"
_RATE_UNIT = re.compile(
    rf"((^|[\W_])per_|/)({_TIME}|sec|second)$|(^|[\W_])([kmgt]flops|[gm]bps|fps)$", re.IGNORECASE
)
_DURATION_UNIT = re.compile(rf"(^|[\W_])({_TIME})$", re.IGNORECASE)
# These are timings too, but have no unit to say which way is better.
_TIMING_WORD = re.compile(r"(^|[\W_])(time|latency|throughput|speedup|flops)$", re.IGNORECASE)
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


class Limit(NamedTuple):
    """One bound of an entry of `metric_limits`."""

    figure: str
    relation: str
    number: str

    def __str__(self) -> str:
        return f"{self.relation} {self.number}"


def read_limits(attribute: Mapping[str, str]) -> list[Limit]:
    limits = []
    for figure, text in attribute.items():
        if not figure or figure != figure.strip() or not figure.isprintable():
            raise UserError(f"metric_limits: no figure can have the name {figure!r}")
        for part in text.split(","):
            bound = _BOUND.fullmatch(part)
            if not bound or not math.isfinite(float(bound[2])):
                raise UserError(
                    f"metric_limits: {text!r} is no limit for '{figure}'",
                    hint='write <=, <, >=, > or == and a number, as in "<= 5" or ">= 90, <= 92"',
                )
            limits.append(Limit(figure, bound[1], bound[2]))
    return limits


def read_directions(attribute: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    for pattern, way in attribute.items():
        if way not in (each.value for each in Better):
            hint = 'write "lower", "higher" or "neither"'
            raise UserError(f"metric_directions: {way!r} is no direction for '{pattern}'", hint=hint)
    return tuple(attribute.items())


def is_timing(figure: str) -> bool:
    """Whether it depends on the processor, and on what else that has to do."""
    return any(each.search(figure) for each in (_RATE_UNIT, _DURATION_UNIT, _TIMING_WORD))


def better(figure: str, directions: Iterable[tuple[str, str]], limits: Iterable[Limit]) -> Better | None:
    """None if nothing says. Of the test's `directions`, the last that matches holds."""
    if said := [way for pattern, way in directions if pattern == figure or fnmatchcase(figure, pattern)]:
        return Better(said[-1])
    sides = {limit.relation[0] for limit in limits if limit.figure == figure}
    if sides == {"<"}:
        return Better.LOWER
    if sides == {">"} or _RATE_UNIT.search(figure):
        return Better.HIGHER
    return Better.LOWER if _DURATION_UNIT.search(figure) else _KNOWN.get(figure.rpartition(".")[2])


def is_slowest_call(figure: str) -> bool:
    """Such a figure measures what interrupted the test."""
    return bool(_SLOWEST_CALL.search(figure))
