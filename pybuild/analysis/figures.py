"""The figures that tests report: what their attributes and names say before they run."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from pybuild.errors import UserError

# check_limits.awk has the same.
NUMBER = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_BOUND = re.compile(rf"\s*(<=|<|>=|>|==)\s*({NUMBER})\s*")
_TIME = "ns|us|ms|s|seconds"
RATE_UNIT = re.compile(
    rf"((^|[\W_])per_|/)({_TIME}|sec|second)$|(^|[\W_])([kmgt]flops|[gm]bps|fps)$", re.IGNORECASE
)
DURATION_UNIT = re.compile(rf"(^|[\W_])({_TIME})$", re.IGNORECASE)
# These are timings too, but have no unit to say which way is better.
_TIMING_WORD = re.compile(r"(^|[\W_])(time|latency|throughput|speedup|flops)$", re.IGNORECASE)
_DIRECTIONS = ("lower", "higher", "neither")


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
        if way not in _DIRECTIONS:
            hint = 'write "lower", "higher" or "neither"'
            raise UserError(f"metric_directions: {way!r} is no direction for '{pattern}'", hint=hint)
    return tuple(attribute.items())


def is_timing(figure: str) -> bool:
    """Whether it depends on the processor, and on what else that has to do."""
    return any(each.search(figure) for each in (RATE_UNIT, DURATION_UNIT, _TIMING_WORD))
