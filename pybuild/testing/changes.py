"""How a figure has moved since a baseline."""

import math
from enum import Enum
from typing import NamedTuple

from pybuild.analysis.figures import Better


class Verdict(Enum):
    """In the order in which they are shown."""

    REGRESSED = "regressed"
    NOT_COMPARED = "not compared"
    GONE = "gone"
    IMPROVED = "improved"
    # Past the tolerance, but no fault of the change or in no known direction.
    MOVED = "moved"
    WITHIN = "within tolerance"
    NEW = "new"
    UNCHANGED = "unchanged"


class Tolerance(NamedTuple):
    amount: float
    # Whether the amount is a percentage of the baseline's value.
    relative: bool

    def around(self, value: float) -> float:
        return abs(value) * self.amount / 100 if self.relative else self.amount

    def __str__(self) -> str:
        return f"{self.amount:g}%" if self.relative else f"{self.amount:g}"


class Change(NamedTuple):
    figure: str
    verdict: Verdict
    # The best value of each side; None where it has none.
    before: float | str | None
    after: float | str | None
    better: Better | None
    tolerance: Tolerance
    # What the verdict rests on, where the numbers do not say.
    note: str = ""

    @property
    def ratio(self) -> float | None:
        """Of the new value to the old, if both are positive."""
        if isinstance(self.before, str | None) or isinstance(self.after, str | None):
            return None
        if self.before <= 0 or self.after <= 0 or not 0 < self.after / self.before < math.inf:
            return None
        return self.after / self.before

    @property
    def amount(self) -> str:
        """Such as "+4.2%" or "12x"."""
        if self.ratio is None:
            return ""
        return f"{self.ratio:.3g}x" if self.ratio >= 2 else f"{self.ratio - 1:+.1%}"

    @property
    def values(self) -> str:
        return f"{shown(self.before)} -> {shown(self.after)}"


def shown(value: float | str | None) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else f"{value:.10g}"
