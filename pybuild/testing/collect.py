"""Finds what became of each test once a build has ended."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping

from pybuild.analysis.coverage import sources_of
from pybuild.analysis.request import Analysis
from pybuild.api.action import TestAction
from pybuild.api.target import Target
from pybuild.execution.options import TestRun
from pybuild.execution.summary import Execution
from pybuild.testing.coverage import COVERAGE_FILE, Coverage, read_files
from pybuild.testing.results import Run, Status, TestResult

Tests = Mapping[Target, tuple[TestAction, ...]]
EndingOf = Callable[[TestAction], TestRun | None]


def results_of_build(analysis: Analysis, execution: Execution, exec_root: str) -> list[TestResult]:
    unbuildable = execution.unbuildable_actions()
    results = []
    # An error in analysis stops everything, and a node may still hold an earlier build's result.
    started = execution.commands or not analysis.errors
    for test, actions in analysis.tests.items() if started else ():
        result = _result(test, actions, execution.test_run, exec_root)
        if not unbuildable.isdisjoint(actions):
            result = dataclasses.replace(result, status=Status.FAILED_TO_BUILD)
        results.append(result)
    results += [TestResult(*broken, Status.FAILED_TO_BUILD) for broken in analysis.broken_tests]
    return _arranged(results)


def results_of_finished(tests: Tests, ending_of: EndingOf, exec_root: str) -> list[TestResult]:
    """For tests that are known to have run or been reused in this build."""
    return _arranged(_result(*test, ending_of, exec_root) for test in tests.items())


def runs_of(actions: Iterable[TestAction], ending_of: EndingOf, exec_root: str) -> list[Run]:
    return [Run(action, ending, exec_root) for action in actions if (ending := ending_of(action))]


def coverage_of(
    analysis: Analysis, execution: Execution, results: Iterable[TestResult], exec_root: str
) -> Coverage:
    """Of the runs that passed, and with the sources of the targets that no test needs."""
    runs = [run for result in results for run in result.runs if run.status.is_pass]
    paths = [f"{run.folder}/{COVERAGE_FILE}" for run in runs if COVERAGE_FILE in run.files]
    if analysis.baseline_coverage and execution.content_of(analysis.baseline_coverage):
        paths.append(analysis.baseline_coverage.on_disk(exec_root))
    sources = sources_of([*analysis.tests, *(goal.target for goal in analysis.goals)])
    return Coverage(read_files(paths), {file.path: file.origin for file in sources})


def _result(
    test: Target,
    actions: tuple[TestAction, ...],
    ending_of: EndingOf,
    exec_root: str,
) -> TestResult:
    assert test.configuration
    runs = tuple(runs_of(actions, ending_of, exec_root))
    statuses = [run.status for run in runs] + [Status.NO_STATUS] * (len(runs) < len(actions))
    status = max(statuses, key=lambda status: status.severity, default=Status.SKIPPED)
    result = TestResult(test.label, test.configuration, status, runs, test.incompatible)
    return result.failed_for(_unreported(result)) if status.is_pass else result


def _unreported(result: TestResult) -> list[str]:
    """A run checks its own limits, but a shard cannot know that no other has a figure."""
    if not result.limits:
        return []
    missing = {limit.figure for limit in result.limits} - {metric.name for metric in result.metrics}
    return [f"{name} was not reported, and its limit is {result.limit_of(name)}" for name in sorted(missing)]


def _arranged(results: Iterable[TestResult]) -> list[TestResult]:
    """Each once and in order, with typed targets named by kind and chip where that tells them apart."""
    unique = {(str(result.label), result.configuration.bin_dir): result for result in results}
    folders = {result.configuration.target_folder.removeprefix("/target-") for result in unique.values()}
    short = [folder.rpartition("-")[0] for folder in folders]
    names = {f: name if short.count(name) == 1 else f for f, name in zip(folders, short, strict=True)}
    return [
        dataclasses.replace(result, target=names[result.configuration.target_folder.removeprefix("/target-")])
        for _, result in sorted(unique.items())
    ]
