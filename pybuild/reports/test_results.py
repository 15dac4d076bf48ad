"""The reports on a set of tests: JUnit XML, JSON and a page."""

import json
import math
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pybuild.api.action import ReportAction
from pybuild.reports.page import badge, errors_section, page
from pybuild.reports.tests_section import tests_section
from pybuild.store.materialize import temporary_beside
from pybuild.testing import junit, logs
from pybuild.testing.collect import results_of_finished
from pybuild.testing.results import Run, TestResult, count_statuses

# It rises when a field is removed or changes its meaning.
FORMAT_VERSION = 1
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Report(NamedTuple):
    title: str
    results: Sequence[TestResult]
    # Those of the build, which may have kept tests from being found at all.
    errors: Sequence[str] = ()

    @property
    def succeeded(self) -> bool:
        failed = self.errors or any(result.status.is_failure for result in self.results)
        return bool(self.results) and not failed


def render_action(action: ReportAction, exec_root: str) -> dict[str, bytes]:
    report = Report(str(action.owner), results_of_finished(action.tests, exec_root))
    for result in report.results:
        logs.publish(result, exec_root)
    return {name: _FORMATS[name].render(report) for name in action.formats}


def write_report(report: Report, folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    for extension, render in _FORMATS.values():
        path = f"{folder}/report.{extension}"
        content, staged = render(report), temporary_beside(path)
        with open(staged, "wb") as file:
            file.write(content)
        os.replace(staged, path)


def _html(report: Report) -> bytes:
    verdict = badge("PASSED", "good") if report.succeeded else badge("FAILED", "bad")
    if not report.results and not report.errors:
        verdict = badge("NO TESTS", "warn")
    return page(
        f"Test results for {report.title}",
        verdict,
        errors_section(report.errors),
        tests_section(report.results),
    )


def _json(report: Report) -> bytes:
    document = {
        "format_version": FORMAT_VERSION,
        "title": report.title,
        "success": report.succeeded,
        "counts": {status.value: count for status, count in count_statuses(report.results).items()},
        "errors": list(report.errors),
        "tests": [_test_entry(result) for result in report.results],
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
        "metrics": [{"name": name, "value": _typed(value)} for name, value in result.metrics],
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
    }


def _typed(value: str) -> float | str:
    """JSON has no infinity or NaN, so those stay text."""
    if not _NUMBER.fullmatch(value) or not math.isfinite(float(value)):
        return value
    return int(value) if re.fullmatch(r"[-+]?\d{1,308}", value) else float(value)


class _Format(NamedTuple):
    extension: str
    render: Callable[[Report], bytes]


_FORMATS = {
    "junit": _Format("xml", lambda report: junit.report(report.results, report.errors)),
    "json": _Format("json", _json),
    "html": _Format("html", _html),
}
