"""The section of a page that shows the results of tests."""

from collections.abc import Iterator, Sequence

from pybuild.reports.markup import Content, Markup, tag
from pybuild.reports.page import Tone, badge, bar, duration, preformatted, section, table, tiles
from pybuild.testing.results import Case, Metric, Run, Status, TestResult, count_statuses

_TONES: dict[Status, Tone] = {
    Status.PASSED: "good",
    Status.SKIPPED: "quiet",
    Status.FLAKY: "warn",
    Status.NO_STATUS: "warn",
}
# A test with more figures than this shows them only when it is opened.
_MAX_INLINE_METRICS = 6


def tests_section(results: Sequence[TestResult]) -> Markup:
    if not results:
        return section("Tests", tag("p.note", "There are no results."))
    counts = count_statuses(results)
    figures: list[tuple[str, str, Tone | None]] = [
        (str(count), status.phrase, _tone(status)) for status, count in counts.items()
    ]
    figures += (
        (f"{sum(result.cached for result in results)} of {len(results)}", "cached", None),
        (duration(sum(run.ending.seconds for r in results for run in r.runs)), "test time", None),
    )
    shares = (tag(f"span.{_tone(status)}", style=f"flex-grow:{count}") for status, count in counts.items())
    longest = max(result.seconds for result in results)
    return section(
        "Tests",
        tiles(figures),
        tag("div.shares", shares, aria_hidden="true"),
        tag("label.filter", tag("input", type="checkbox"), "Hide passed and skipped tests")
        if counts.keys() - {Status.PASSED, Status.SKIPPED}
        else None,
        tag("div.tests", (_test(r, longest) for r in sorted(results, key=lambda r: -r.status.severity))),
    )


def _tone(status: Status) -> Tone:
    return _TONES.get(status, "bad")


def _test(result: TestResult, longest: float) -> Markup:
    metrics = result.metrics
    inline = len(metrics) <= _MAX_INLINE_METRICS
    name = tag(
        "span.name",
        tag("code", str(result.label)),
        tag("span.chip", result.target) if result.target else None,
        tag("span.note", result.reason) if result.reason else None,
        tag("span.metrics", (tag("span", m.name, " ", _value(result, m)) for m in metrics))
        if metrics and inline
        else None,
        None if inline else tag("span.note", f"{len(metrics)} figures"),
    )
    row = (
        badge(result.status.value, _tone(result.status)),
        name,
        tag("span.note", "cached" if result.cached else None),
        (bar(result.seconds / (longest or 1)), tag("span.time", duration(result.seconds)))
        if result.runs
        else None,
    )
    details: list[Content] = (
        [] if inline else [table(("Figure", "Value"), ((m.name, _value(result, m)) for m in metrics))]
    )
    if cases := result.cases:
        details.append(_cases(cases))
    details += (part for run in result.runs for part in _run(run))
    classes = "test.fine" if result.status in (Status.PASSED, Status.SKIPPED) else "test"
    if not details:
        return tag(f"div.{classes}", tag("div.row", row))
    body = tag("div.more", details)
    return tag(f"details.{classes}", tag("summary.row", row), body, open=result.status.is_failure)


def _value(result: TestResult, metric: Metric) -> Content:
    limit = result.limit_of(metric.name)
    return tag("b", metric.value), tag("span.note", f" (limit {limit})") if limit else None


def _cases(cases: Sequence[Case]) -> Markup:
    rows = (
        (
            (tag("code", case.full_name), preformatted(case.message) if case.message else None),
            (badge(case.status.value, _tone(case.status)), tag("span.time", duration(case.seconds))),
        )
        for case in sorted(cases, key=lambda case: not case.status.is_failure)
    )
    return table(("Case", "Result"), rows)


def _run(run: Run) -> Iterator[Markup]:
    for number, log in enumerate(run.failed_attempts, 1):
        yield from _log(run, f"attempt {number} failed", log)
    if run.reason:
        yield from _log(run, run.reason, run.log)
    if run.warnings:
        yield from _log(run, "warnings", "\n".join(run.warnings))
    if outputs := run.outputs:
        yield _heading(run, "undeclared outputs")
        yield preformatted("\n".join(outputs))


def _log(run: Run, what: str, log: str) -> Iterator[Markup]:
    yield _heading(run, what)
    yield preformatted(log) if log else tag("p.note", "It printed nothing.")


def _heading(run: Run, what: str) -> Markup:
    return tag("h3", f"{run.name}: {what}" if run.name else what)
