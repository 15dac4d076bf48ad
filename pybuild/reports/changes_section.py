"""The section of a page that shows how figures have moved since a baseline."""

import math
from collections import Counter
from collections.abc import Sequence

from pybuild.reports.markup import Content, Markup, tag
from pybuild.reports.page import Tone, badge, section, table, tiles
from pybuild.testing.changes import Change, Verdict, shown
from pybuild.testing.results import TestResult, changes_in

_TONES: dict[Verdict, Tone] = {
    Verdict.REGRESSED: "bad",
    Verdict.NOT_COMPARED: "warn",
    Verdict.GONE: "warn",
    Verdict.IMPROVED: "good",
}
# A bar is full at this factor, either way.
_FULL_BAR = 4


def changes_section(baseline: str, results: Sequence[TestResult]) -> Markup:
    changes = changes_in(results)
    counts = Counter(change.verdict for _, change in changes)
    rows = [_row(result, change) for result, change in changes if change.verdict is not Verdict.UNCHANGED]
    headings = ("Figure", "Baseline", "Now", "Change", "", "Verdict")
    legend = f"Left is less and right is more, up to a factor of {_FULL_BAR}. The band is the tolerance."
    return section(
        f"Figures against {baseline}",
        tiles((str(count), verdict.value, _TONES.get(verdict)) for verdict, count in counts.items()),
        (tag("div.card.changes", table(headings, rows)), tag("p.note", legend)) if rows else None,
        None if changes else tag("p.note", "No test that passed has a figure."),
    )


def _row(result: TestResult, change: Change) -> list[Content]:
    tone = _TONES.get(change.verdict, "quiet")
    way = f"{change.better.value} is better" if change.better else ""
    facts = "; ".join(filter(None, [result.name, way, change.note]))
    return [
        (tag("code", change.figure), tag("p.note", facts)),
        shown(change.before),
        shown(change.after),
        change.amount,
        _bar(change, tone),
        badge(change.verdict.value.upper(), tone),
    ]


def _bar(change: Change, tone: Tone) -> Markup | None:
    if change.ratio is None or not isinstance(change.before, int | float):
        return None
    allowed = change.tolerance.around(change.before) / change.before
    return tag(
        f"span.move.{tone}",
        tag("span.band", style=_stretch(1 - allowed, 1 + allowed), title=f"tolerance {change.tolerance}"),
        tag("span.step", style=_stretch(1, change.ratio)),
        aria_hidden="true",
    )


def _stretch(*ratios: float) -> str:
    """On a logarithmic scale with 1 in the middle."""
    left, right = sorted(50 + 50 * math.log(min(max(r, 1 / _FULL_BAR), _FULL_BAR), _FULL_BAR) for r in ratios)
    return f"left:{left:.1f}%;width:{right - left:.1f}%"
