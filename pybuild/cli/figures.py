"""`--baseline` and `--timing_runs`: the flags, and the further runs that they ask for."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import click

from pybuild.analysis.figures import NUMBER, is_timing
from pybuild.api.action import TestAction
from pybuild.cli import flags as options
from pybuild.testing.baseline import read_baseline
from pybuild.testing.changes import Tolerance
from pybuild.testing.comparison import CONFIRMING_RUNS, OTHER_TOLERANCE, TIMING_TOLERANCE, Comparison
from pybuild.testing.results import Run, TestResult


class _Tolerance(click.ParamType[tuple[str, Tolerance]]):
    name = "[name=]amount"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Tolerance]:
        pattern, _, amount = value.rpartition("=")
        number = amount.removesuffix("%")
        if not re.fullmatch(NUMBER, number) or float(number) < 0:
            self.fail(f"{value!r} is not a tolerance such as 10%, '*_us=50%' or accuracy=0.1", param, ctx)
        return pattern or "*", Tolerance(float(number), relative=amount != number)


figure_flags = options.group(
    click.option(
        "--baseline",
        metavar="REPORT",
        help="Fail the tests whose figures are worse than in this report.json.",
    ),
    options.repeated(
        "metric_tolerance",
        f"How much worse a figure may get: {OTHER_TOLERANCE} by default, {TIMING_TOLERANCE} for a timing.",
        _Tolerance(),
    ),
    click.option(
        "--timing_runs",
        type=click.IntRange(min=0),
        default=0,
        help="Run each test that reports a timing until it has run this often with nothing beside it.",
    ),
)


def slowed_by(flags: options.Flags) -> str:
    """What makes the timings of this command worthless; "" if nothing does."""
    if flags["collect_code_coverage"]:
        return "coverage"
    return "--run_under" if flags["run_under"] else ""


def comparison_of(flags: options.Flags) -> Comparison | None:
    if not flags["baseline"]:
        return None
    return Comparison(read_baseline(flags["baseline"]), flags["metric_tolerance"], slowed_by(flags))


def timed_alone(
    results: Sequence[TestResult],
    wanted: int,
    comparison: Comparison | None,
    actions_for: Callable[[TestResult, int], Sequence[TestAction]],
    run: Callable[[list[TestAction]], list[Run]],
) -> list[TestResult]:
    """Adds runs in rounds, so that a busy moment does not meet all the runs of one test."""

    def wants_another(result: TestResult) -> bool:
        if not all(each.status.is_pass for each in result.runs) or not result.status.is_pass:
            return False
        if result.runs_timed_alone < wanted and any(is_timing(metric.name) for metric in result.metrics):
            return True
        return comparison is not None and comparison.is_unsure_of(result)

    results = list(results)
    for number in range(1, max(wanted, CONFIRMING_RUNS) + 1):
        actions = {
            i: actions_for(result, number) for i, result in enumerate(results) if wants_another(result)
        }
        if not actions:
            break
        runs = run([action for each in actions.values() for action in each])
        for index, own in actions.items():
            results[index] = results[index].with_runs([each for each in runs if each.action in own])
    return results
