"""Finds what became of each test once a build has ended."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping

from pybuild.analysis.request import Analysis
from pybuild.api.action import TestAction
from pybuild.api.target import Target
from pybuild.execution.executor import Execution
from pybuild.execution.graph import Node
from pybuild.execution.options import TestRun
from pybuild.testing.results import Run, Status, TestResult

Tests = Mapping[Target, tuple[TestAction, ...]]


def results_of_build(analysis: Analysis, execution: Execution, exec_root: str) -> list[TestResult]:
    unbuildable = _unbuildable(execution)
    results = []
    # An error in analysis stops everything, and a node may still hold an earlier build's result.
    started = execution.commands or not analysis.errors
    for test, actions in analysis.tests.items() if started else ():
        result = _result(test, actions, execution.test_run, exec_root)
        if any(action.node in unbuildable for action in actions):
            result = dataclasses.replace(result, status=Status.FAILED_TO_BUILD)
        results.append(result)
    results += [TestResult(*broken, Status.FAILED_TO_BUILD) for broken in analysis.broken_tests]
    return _arranged(results)


def results_of_finished(tests: Tests, exec_root: str) -> list[TestResult]:
    """For tests that are known to have run or been reused in this build."""
    return _arranged(_result(*test, lambda action: action.node.test, exec_root) for test in tests.items())


def _result(
    test: Target,
    actions: tuple[TestAction, ...],
    ending_of: Callable[[TestAction], TestRun | None],
    exec_root: str,
) -> TestResult:
    assert test.configuration
    runs = tuple(Run(action, ending, exec_root) for action in actions if (ending := ending_of(action)))
    statuses = [run.status for run in runs] + [Status.NO_STATUS] * (len(runs) < len(actions))
    status = max(statuses, key=lambda status: status.severity, default=Status.SKIPPED)
    return TestResult(test.label, test.configuration, status, runs, test.incompatible)


def _unbuildable(execution: Execution) -> set[Node]:
    """The nodes that failed and all that need them, as against those that the build never reached."""
    readers: dict[Node, list[Node]] = {}
    for node in execution.unfinished:
        for source in node.inputs:
            readers.setdefault(source, []).append(node)
    pending = [step.action.node for step in execution.steps if step.failed]
    pending += [
        n for n in execution.unfinished if isinstance(n.subject, str) and not os.path.exists(n.subject)
    ]
    for node in pending:
        pending += readers.pop(node, ())
    return set(pending)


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
