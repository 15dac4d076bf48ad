"""The lines with which `pybuild test` ends, in Bazel's style."""

from collections.abc import Callable, Iterator, Sequence

import click

from pybuild.testing.results import Case, Run, Status, TestResult, count_statuses

STYLES = ("short", "terse", "detailed", "none")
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


def summary(results: Sequence[TestResult], style: str, log_path: Callable[[Run], str]) -> Iterator[str]:
    shown = [r for r in results if style != "terse" or r.status not in (Status.PASSED, Status.SKIPPED)]
    width = min(max((len(result.name) for result in shown), default=0), _MAX_NAME_WIDTH)
    # Failures come last, where they are seen.
    for result in sorted(shown, key=lambda result: result.status.severity):
        cached = "(cached)" if result.cached else ""
        yield f"{result.name:<{width}}  {cached:>8} {coloured(result.status)}{_outcome(result)}"
        yield from (f"    {line}" for line in _details(result, style == "detailed", log_path))
    if style == "detailed" and (cases := [case for result in results for case in result.cases]):
        yield f"Test cases: {tally(cases)}."
    executed = sum(bool(result.runs) and not result.cached for result in results)
    yield f"Executed {executed} out of {len(results)} test{'s' * (len(results) != 1)}: {tally(results)}."


def coloured(status: Status) -> str:
    return click.style(status.value, fg=_COLOURS.get(status, "red"), bold=status.is_failure)


def tally(items: Sequence[TestResult | Case]) -> str:
    return ", ".join(f"{count} {status.phrase}" for status, count in count_statuses(items).items())


def _outcome(result: TestResult) -> str:
    if not result.runs:
        return f": {result.reason}" if result.reason else ""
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


def _rest(count: int) -> Iterator[str]:
    if count:
        yield f"... and {count} more, which --test_summary=detailed shows"
