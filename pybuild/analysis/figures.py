"""The figures that tests report: their limits, and what their names say about them."""

import math
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from pybuild.errors import UserError

# check_limits.awk has the same.
NUMBER = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_BOUND = re.compile(rf"\s*(<=|<|>=|>|==)\s*({NUMBER})\s*")


def _last_word(*words: str) -> re.Pattern[str]:
    return re.compile(rf"(^|[\W_])({'|'.join(words)})$", re.IGNORECASE)


_SPEED = _last_word(r"(per_|/)(s|sec|second)", "[kmgt]?flops", "[gm]bps", "fps", "throughput", "speedup")
_DURATION = _last_word("ns", "us", "ms", "s", "seconds", "time", "latency")
_COST = _last_word(
    "errors?", "ulps?", "loss", "bytes", "size", "instructions", "registers", "[sv]gprs", "spills"
)
_MERIT = _last_word("accuracy", "precision", "recall", "score")
_SLOWEST_CALL = re.compile(r"(^|\W)max_(ns|us|ms|s)$")


class Better(Enum):
    LOWER = "lower"
    HIGHER = "higher"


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


def is_timing(figure: str) -> bool:
    """Whether it depends on the processor, and on what else that has to do."""
    return bool(_SPEED.search(figure) or _DURATION.search(figure))


def is_slowest_call(figure: str) -> bool:
    """Such a figure measures what interrupted the test."""
    return bool(_SLOWEST_CALL.search(figure))


def better(figure: str, limits: Iterable[Limit]) -> Better | None:
    """A limit on one side says which way is better. Otherwise the last word of the name may."""
    sides = {limit.relation[0] for limit in limits if limit.figure == figure}
    if sides == {"<"}:
        return Better.LOWER
    if sides == {">"} or _SPEED.search(figure) or _MERIT.search(figure):
        return Better.HIGHER
    return Better.LOWER if _DURATION.search(figure) or _COST.search(figure) else None
