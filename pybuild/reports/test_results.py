"""The reports on a set of tests: JUnit XML, JSON and a page."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pybuild.analysis.figures import Better
from pybuild.api.action import ReportAction
from pybuild.errors import ExitCode, UserError
from pybuild.reports.changes_section import changes_section
from pybuild.reports.coverage_section import coverage_section
from pybuild.reports.page import badge, errors_section, page
from pybuild.reports.tests_section import tests_section
from pybuild.store.materialize import temporary_beside
from pybuild.testing import junit, logs
from pybuild.testing.baseline import FORMAT_VERSION
from pybuild.testing.changes import Change
from pybuild.testing.coverage import Coverage, Share
from pybuild.testing.results import Metric, Run, RunOf, TestResult, arranged, count_statuses, result_of
from pybuild.testing.text import figure_value


class Report(NamedTuple):
    title: str
    results: Sequence[TestResult]
    # Those of the build, which may have kept tests from being found at all.
    errors: Sequence[str] = ()
    # The report that the figures were compared with.
    baseline: str | None = None
    coverage: Coverage | None = None
    kept_figures: Sequence[dict[str, Any]] = ()

    @property
    def succeeded(self) -> bool:
        failed = self.errors or any(result.status.is_failure for result in self.results)
        return bool(self.results) and not failed


def render_action(action: ReportAction, run_of: RunOf, exec_root: str) -> dict[str, bytes]:
    report = Report(str(action.owner), arranged(result_of(*test, run_of) for test in action.tests.items()))
    for result in report.results:
        logs.publish(result, exec_root)
    return {name: _FORMATS[name].render(report) for name in action.formats}


def check_folder(folder: str) -> None:
    """Refuses a folder in which a report would take the place of some other file."""
    for extension, _, mark in _FORMATS.values():
        path = f"{folder}/report.{extension}"
        if os.path.lexists(path) and not (os.path.isfile(path) and _is_empty_or_has(path, mark)):
            raise UserError(
                f"--report: {path} is not a report of pybuild's, so it is left as it is",
                hint="name another folder, or remove it",
                exit_code=ExitCode.BAD_COMMAND_LINE,
            )


def write_report(report: Report, folder: str) -> None:
    check_folder(folder)
    os.makedirs(folder, exist_ok=True)
    for extension, render, _ in _FORMATS.values():
        path = f"{folder}/report.{extension}"
        content, staged = render(report), temporary_beside(path)
        with open(staged, "xb") as file:
            file.write(content)
        os.replace(staged, path)


def _is_empty_or_has(path: str, mark: bytes) -> bool:
    data = Path(path).read_bytes()
    return not data or mark in data


def _html(report: Report) -> bytes:
    verdict = badge("PASSED", "good") if report.succeeded else badge("FAILED", "bad")
    if not report.results and not report.errors:
        verdict = badge("NO TESTS", "warn")
    return page(
        f"Test results for {report.title}",
        verdict,
        errors_section(report.errors),
        changes_section(report.baseline, report.results) if report.baseline else None,
        tests_section(report.results),
        coverage_section(report.coverage) if report.coverage else None,
    )


def _json(report: Report) -> bytes:
    document = {
        "format_version": FORMAT_VERSION,
        "title": report.title,
        "success": report.succeeded,
        "counts": {status.value: count for status, count in count_statuses(report.results).items()},
        "errors": list(report.errors),
        "tests": [_test_entry(result) for result in report.results],
        "baseline": report.baseline,
        "kept_figures": list(report.kept_figures),
        "coverage": _coverage_entry(report.coverage) if report.coverage else None,
    }
    return json.dumps(document, indent=2, allow_nan=False).encode() + b"\n"


def _test_entry(result: TestResult) -> dict[str, Any]:
    target = result.configuration["target"]
    return {
        "label": str(result.label),
        "target": json.loads(target) if target else None,
        "status": result.status.value,
        "reason": result.reason,
        "cached": result.cached,
        "seconds": round(result.seconds, 3),
        "metrics": [_metric_entry(result, metric) for metric in result.metrics],
        "changes": [_change_entry(change) for change in result.changes],
        "cases": [case._asdict() | {"status": case.status.value} for case in result.cases],
        "runs": [_run_entry(run) for run in result.runs],
    }


def _run_entry(run: Run) -> dict[str, Any]:
    return {
        "shard": run.action.shard + 1,
        "run": run.action.run + 1,
        "status": run.status.value,
        "reason": run.reason,
        "cached": run.ending.cached,
        "seconds": round(run.ending.seconds, 3),
        "log": run.log if run.reason else None,
        "failed_attempts": run.failed_attempts,
        "outputs": run.outputs,
        "warnings": run.warnings,
        "metrics": [{"name": name, "value": figure_value(value)} for name, value in run.metrics],
        **run.conditions._asdict(),
    }


def _metric_entry(result: TestResult, metric: Metric) -> dict[str, Any]:
    way = result.better(metric.name)
    return {
        "name": metric.name,
        "value": figure_value(metric.value),
        "limit": result.limit_of(metric.name) or None,
        "better": way.value if way and way is not Better.NEITHER else None,
    }


def _change_entry(change: Change) -> dict[str, Any]:
    return {
        "name": change.figure,
        "verdict": change.verdict.value,
        "baseline": change.before,
        "value": change.after,
        "tolerance": str(change.tolerance),
        "note": change.note,
    }


def _coverage_entry(coverage: Coverage) -> dict[str, Any]:
    files = [
        {"path": path, **Share.of(file.lines.values())._asdict(), "not_reached": file.missed_ranges()}
        for path, file in coverage.measured
    ]
    return {
        **{name: share._asdict() for name, share in coverage.shares.items()},
        "files": files,
        "unmeasured": coverage.unmeasured,
    }


class _Format(NamedTuple):
    extension: str
    render: Callable[[Report], bytes]
    # What every release has written into it.
    mark: bytes


_FORMATS = {
    "junit": _Format(
        "xml", lambda report: junit.report(report.results, report.errors), b'<testsuites name="pybuild"'
    ),
    "json": _Format("json", _json, b'"format_version"'),
    "html": _Format("html", _html, b"<footer>pybuild "),
}
