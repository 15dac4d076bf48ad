"""Takes a request for tests to its final results: it builds, times, compares, and gives the exit code."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pybuild.analysis.coverage import sources_of
from pybuild.analysis.figures import is_timing
from pybuild.analysis.request import Analysis
from pybuild.analysis.test_runs import TestOptions, TestRuns, limits_of
from pybuild.api.depset import Depset, depset
from pybuild.api.rule import TEST_TIMEOUTS
from pybuild.errors import ExitCode
from pybuild.execution.internal import write_file
from pybuild.execution.summary import Execution
from pybuild.store.removal import remove
from pybuild.testing import logs
from pybuild.testing.comparison import CONFIRMING_RUNS, Comparison
from pybuild.testing.coverage import COMBINED_REPORT, COVERAGE_FILE, Coverage, read_files
from pybuild.testing.handler import TestHandler
from pybuild.testing.results import Status, TestResult, arranged, result_of
from pybuild.testing.skipped_suites import skipped_suite_warnings


class TestRequest(NamedTuple):
    """What is asked beyond a build."""

    options: TestOptions
    comparison: Comparison
    timing_runs: int
    coverage: bool
    combined_report: bool
    timeout_warnings: bool
    # Whether finding no test is a success.
    may_be_empty: bool

    @property
    def slowed_by(self) -> str:
        return self.options.slowed_by(self.coverage)


class Tested(NamedTuple):
    results: list[TestResult]
    coverage: Coverage | None
    # What a report must hand on of the baseline.
    kept_figures: list[dict[str, Any]]
    warnings: list[str]
    # If the build itself succeeded.
    exit_code: ExitCode


@dataclass(frozen=True)
class Tester:
    request: TestRequest
    keep_going: bool
    handler: TestHandler
    test_runs: TestRuns
    # Builds files with that handler.
    make: Callable[[Depset], Execution]

    def conclude(self, analysis: Analysis, execution: Execution) -> Tested:
        """`execution` is the build of all that was asked for. It is told of any further runs."""
        request = self.request
        results = arranged(self._first_results(analysis, execution))
        if not request.slowed_by and (self.keep_going or not (analysis.errors or execution.errors)):
            self._time_alone(results, execution)
        results = [request.comparison.applied_to(result) for result in results]
        for result in results:
            logs.publish(result, self.handler.local.exec_root)
        exit_code = ExitCode.SUCCESS if results or request.may_be_empty else ExitCode.NO_TESTS
        if any(result.status.is_failure for result in results):
            exit_code = ExitCode.TESTS_FAILED
        coverage = self._coverage(analysis, execution, results) if request.coverage else None
        kept = request.comparison.baseline.kept_after(results) if request.comparison.baseline else []
        return Tested(results, coverage, kept, list(self._warnings(analysis, results)), exit_code)

    def _first_results(self, analysis: Analysis, execution: Execution) -> Iterator[TestResult]:
        unbuildable = execution.unbuildable_actions()
        # An error in analysis stops everything, and a node may still hold an earlier build's result.
        for test, actions in analysis.tests.items() if execution.commands or not analysis.errors else ():
            result = result_of(
                test, actions, lambda a: self.handler.run_of(a) if execution.finished(a) else None
            )
            yield (
                result if unbuildable.isdisjoint(actions) else replace(result, status=Status.FAILED_TO_BUILD)
            )
        yield from (TestResult(*broken, Status.FAILED_TO_BUILD) for broken in analysis.broken_tests)

    def _time_alone(self, results: list[TestResult], execution: Execution) -> None:
        """Adds runs in rounds, so that a busy moment does not meet all the runs of one test."""
        for number in range(1, max(self.request.timing_runs, CONFIRMING_RUNS) + 1):
            actions = {
                index: self.test_runs.timing(result.label, result.configuration, number)
                for index, result in enumerate(results)
                if self._wants_another_run(result)
            }
            if not actions:
                return
            more = self.make(depset([f for own in actions.values() for a in own for f in a.output_files]))
            execution.steps += more.steps
            execution.errors += more.errors
            execution.commands += sum(map(len, actions.values()))
            for index, own in actions.items():
                runs = map(self.handler.run_of, filter(more.finished, own))
                results[index] = results[index].with_runs([run for run in runs if run])

    def _wants_another_run(self, result: TestResult) -> bool:
        wanted = self.request.timing_runs
        if not result.status.is_pass or not all(run.status.is_pass for run in result.runs):
            return False
        if wanted and result.runs_timed_alone < wanted and any(is_timing(m.name) for m in result.metrics):
            return True
        return self.request.comparison.is_unsure_of(result)

    def _coverage(self, analysis: Analysis, execution: Execution, results: list[TestResult]) -> Coverage:
        """Of the runs that passed, and with the sources of the targets that no test needs."""
        runs = [run for result in results for run in result.runs if run.status.is_pass]
        paths = [f"{run.folder}/{COVERAGE_FILE}" for run in runs if COVERAGE_FILE in run.files]
        if analysis.baseline_coverage and execution.content_of(analysis.baseline_coverage):
            paths.append(analysis.baseline_coverage.on_disk(self.handler.local.exec_root))
        sources = sources_of([*analysis.tests, *(goal.target for goal in analysis.goals)])
        coverage = Coverage(read_files(paths), {file.path: file.origin for file in sources})
        remove(path := f"{self.handler.local.exec_root}/{COMBINED_REPORT}")
        if results and self.request.combined_report:
            write_file(path, coverage.lcov())
        return coverage

    def _warnings(self, analysis: Analysis, results: list[TestResult]) -> Iterator[str]:
        request = self.request
        if request.slowed_by and (
            request.timing_runs or any(is_timing(x.figure) for t in analysis.tests for x in limits_of(t))
        ):
            yield f"{request.slowed_by} slows tests, so their timings are neither checked nor repeated"
        yield from request.comparison.warnings(results)
        for result in results if request.timeout_warnings else ():
            if result.status.is_pass and (shorter := _shorter_timeout(result)):
                yield f'{result.name} took {result.seconds:.1f}s: give it timeout = "{shorter}"'
        yield from skipped_suite_warnings(analysis.suites, results)


def _shorter_timeout(result: TestResult) -> str | None:
    """The timeout that a test which took so long should have, if that is less than it has."""
    fitting = next((name for name, limit in TEST_TIMEOUTS.items() if result.seconds < limit / 2), None)
    return fitting if fitting and TEST_TIMEOUTS[fitting] < (result.runs[0].action.timeout or 0) else None
