"""Finds suites that are green only because none of their tests ran."""

from collections.abc import Iterable, Sequence

from pybuild.api.label import Label
from pybuild.api.target import Target
from pybuild.testing.results import Status, TestResult


def skipped_suite_warnings(suites: Iterable[Target], results: Sequence[TestResult]) -> list[str]:
    """One for each of `suites`, or of those inside them, whose tests were skipped on every typed target."""
    statuses: dict[Label, set[Status]] = {}
    for result in results:
        statuses.setdefault(result.label, set()).add(result.status)
    if not any(Status.SKIPPED in found for found in statuses.values()):
        return []

    skipped: dict[str, None] = {}
    pending = list(suites)
    for suite in pending:
        labels = [(test.actual or test).label for test in suite.tests or ()]
        if {status for label in labels for status in statuses.get(label, ())} == {Status.SKIPPED}:
            skipped[f"every test of {suite.label} was skipped, so it checked nothing"] = None
        members = (member for _, member, _ in suite.dependencies.get("tests", ()))
        pending += [member for member in members if member.tests and member not in pending]
    if not skipped and len(results) > 1 and all(result.status is Status.SKIPPED for result in results):
        return ["every test was skipped, so nothing was checked"]
    return list(skipped)
