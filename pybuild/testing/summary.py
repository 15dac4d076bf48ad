"""The lines with which `pybuild test` ends, in Bazel's style."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import click

from pybuild.errors import plural
from pybuild.testing.changes import Verdict
from pybuild.testing.coverage import Coverage, Share
from pybuild.testing.results import Case, Run, Status, TestResult, changes_in, count_statuses
from pybuild.testing.text import printable

STYLES = ("short", "short_uncached", "terse", "detailed", "detailed_uncached", "testcase", "none")
_COLOURS = {
    Status.PASSED: "green",
    Status.SKIPPED: "yellow",
    Status.FLAKY: "magenta",
    Status.NO_STATUS: "magenta",
}
_MAX_NAME_WIDTH = 70
# Of each test, unless the summary is detailed.
_MAX_METRICS = 8
_MAX_CASES = 20
_MAX_CHANGES = 20
_MAX_FILES = 30
_MAX_RANGES = 6
_VERDICT_COLOURS = {
    Verdict.REGRESSED: "red",
    Verdict.NOT_COMPARED: "yellow",
    Verdict.GONE: "yellow",
    Verdict.IMPROVED: "green",
}


def summary(results: Sequence[TestResult], style: str, log_path: Callable[[Run], str]) -> Iterator[str]:
    shown = [result for result in results if _is_listed(result, style)]
    width = min(max((len(result.name) for result in shown), default=0), _MAX_NAME_WIDTH)
    # Failures come last, where they are seen.
    for result in sorted(shown, key=lambda result: result.status.severity):
        cached = "(cached)" if result.cached else ""
        yield f"{result.name:<{width}}  {cached:>8} {coloured(result.status)}{_outcome(result)}"
        yield from (f"    {line}" for line in _details(result, _is_detailed(style), log_path))
    counts_cases = _is_detailed(style) or style == "testcase"
    if counts_cases and (cases := [case for result in results for case in result.cases]):
        yield f"Test cases: {tally(cases)}."
    executed = sum(bool(result.runs) and not result.cached for result in results)
    yield f"Executed {executed} out of {plural(len(results), 'test')}: {tally(results)}."


def changes(results: Sequence[TestResult], baseline: str, style: str) -> Iterator[str]:
    """A line for each figure that has moved."""
    found = changes_in(results)
    counts = Counter(change.verdict for _, change in found)
    tallies = ", ".join(f"{count} {verdict.value}" for verdict, count in counts.items())
    yield f"Figures against {baseline}: {tallies or 'no test that passed has any'}."
    moved = [(result, change) for result, change in found if change.verdict is not Verdict.UNCHANGED]
    listed = moved if _is_detailed(style) else moved[: max(_MAX_CHANGES, counts[Verdict.REGRESSED])]
    cells = _aligned(
        [[result.name, change.figure, change.values, change.amount] for result, change in listed]
    )
    for start, (_, change) in zip(cells, listed, strict=True):
        verdict = click.style(change.verdict.value, fg=_VERDICT_COLOURS.get(change.verdict))
        yield f"    {start}  {verdict}" + (f" ({change.note})" if change.note else "")
    yield from (f"    {line}" for line in _rest(len(moved) - len(listed)))


def coverage(
    measured: Coverage, results: Sequence[TestResult], instrumented: str, style: str
) -> Iterator[str]:
    """The totals, and the files with the most lines that no test reaches."""
    shares = measured.shares
    if not shares["lines"].total:
        yield f"Coverage: no line was measured, with --instrumentation_filter='{instrumented}'."
    else:
        parts = [f"{s.percentage} of {s.total} {name}" for name, s in shares.items() if s.total]
        yield f"Coverage of '{instrumented}': {', '.join(parts)}."
    files = [(Share.of(file.lines.values()), path, file.missed_ranges()) for path, file in measured.measured]
    files.sort(key=lambda entry: entry[0].reached - entry[0].total)
    incomplete = [entry for entry in files if entry[2]]
    listed = files if _is_detailed(style) else incomplete[:_MAX_FILES]
    cells = _aligned([[printable(path), f"{s.reached} of {s.total}", s.percentage] for s, path, _ in listed])
    for start, (_, _, missed) in zip(cells, listed, strict=True):
        if not _is_detailed(style) and len(missed) > _MAX_RANGES:
            missed = [*missed[:_MAX_RANGES], "..."]
        yield f"    {start}  not reached: {', '.join(missed)}" if missed else f"    {start}".rstrip()
    if _is_detailed(style):
        yield from (f"    {printable(path)}  no line measured" for path in measured.unmeasured)
    else:
        yield from (f"    {line}" for line in _rest(len(incomplete) - len(listed)))
        if len(files) > len(incomplete):
            yield f"    Files whose every line is reached: {len(files) - len(incomplete)}"
        if measured.unmeasured:
            yield f"    Files with no code, or that no test runs here: {len(measured.unmeasured)}"
    if any(result.status.is_failure for result in results):
        yield "    Only runs that passed are counted."


def _is_detailed(style: str) -> bool:
    return style in ("detailed", "detailed_uncached")


def _is_listed(result: TestResult, style: str) -> bool:
    if result.status not in (Status.PASSED, Status.SKIPPED):
        return True
    return not result.cached if style.endswith("_uncached") else style not in ("terse", "testcase")


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [min(max(map(len, column)), _MAX_NAME_WIDTH) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows]


def coloured(status: Status) -> str:
    return click.style(status.value, fg=_COLOURS.get(status, "red"), bold=status.is_failure)


def tally(items: Sequence[TestResult | Case]) -> str:
    return ", ".join(f"{count} {status.phrase}" for status, count in count_statuses(items).items())


def _outcome(result: TestResult) -> str:
    if not result.runs:
        return f": {result.reason}" if result.reason else ""
    if result.status is Status.SKIPPED and (reason := result.runs[0].skip_reason):
        return f" in {result.seconds:.1f}s: {reason}"
    retried = sum(len(run.ending.failed_attempts) for run in result.runs)
    failed = retried + sum(run.status.is_failure for run in result.runs)
    attempts = retried + len(result.runs)
    share = f"{failed} out of {attempts} " if failed and attempts > 1 else ""
    if result.status is Status.FLAKY:
        return f", failed in {share}in {result.seconds:.1f}s"
    return f" in {share}{'in ' * bool(share)}{result.seconds:.1f}s"


def _details(result: TestResult, detailed: bool, log_path: Callable[[Run], str]) -> Iterator[str]:
    metrics = result.metrics
    shown = metrics if detailed else metrics[:_MAX_METRICS]
    width = max((len(metric.name) for metric in shown), default=0)
    yield from (f"{name:<{width}}  {value}" for name, value in shown)
    yield from _rest(len(metrics) - len(shown))
    if detailed or result.status.is_failure:
        cases = [case for case in result.cases if detailed or case.status.is_failure]
        listed = cases if detailed else cases[:_MAX_CASES]
        for case in listed:
            padding = " " * (len(Status.SKIPPED.value) - len(case.status.value))
            yield f"{coloured(case.status)}{padding} {case.full_name} ({case.seconds:.1f}s)"
        yield from _rest(len(cases) - len(listed))
    for run in result.runs:
        for number in range(len(run.ending.failed_attempts)):
            yield f"{log_path(run).removesuffix('test.log')}test_attempts/attempt_{number + 1}.log"
        if run.status.is_failure:
            yield f"{log_path(run)} ({run.reason})"
    if result.runs and result.reason:
        yield result.reason


def _rest(count: int) -> Iterator[str]:
    if count:
        yield f"... and {count} more, which --test_summary=detailed shows"
