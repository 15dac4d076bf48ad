"""JUnit XML: reading what a test wrote, and writing `test.xml` and the report."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

from pybuild.testing.results import Case, Run, Status, TestResult
from pybuild.testing.text import printable

_MAX_BYTES = 64 << 20
_MAX_DEPTH = 32
_VERDICTS = {Status.SKIPPED: "skipped", Status.FAILED: "failure"}


def written_by(run: Run) -> Element | None:
    """The `testsuites` that the test wrote; None if it wrote none that can be read."""
    try:
        root = fromstring(run.read("test.xml", _MAX_BYTES).lstrip())
    except ParseError:
        return None
    level = [root]
    for _ in range(_MAX_DEPTH):
        level = [child for element in level for child in element]
    if level or root.tag not in ("testsuites", "testsuite"):
        return None
    if root.tag == "testsuite":
        root, suite = Element("testsuites"), root
        root.append(suite)
    return root


def cases_in(root: Element) -> tuple[Case, ...]:
    return tuple(_read_case(element) for element in root.iter("testcase"))


def run_xml(run: Run) -> bytes:
    """The test's own XML, with a case for the whole run where that would not show how it ended."""
    root = written_by(run)
    if root is None:
        root = Element("testsuites")
    if whole := _case_for_whole(str(run.action.owner), run, run.cases):
        suite = _suite(whole.name, [whole], whole.seconds)
        SubElement(suite, "system-out").text = run.log
        root.append(suite)
        _count(root)
    return _document(root)


def report(results: Sequence[TestResult], errors: Sequence[str]) -> bytes:
    """One `testsuite` for each test, and one for the build's errors."""
    root = Element("testsuites", name="pybuild")
    for result in results:
        cases = result.cases
        if result.runs:
            worst = max(result.runs, key=lambda run: run.status.severity)
            cases += filter(None, [_case_for_whole(result.name, worst, cases)])
        if result.reason or not result.runs or result.status in (Status.NO_STATUS, Status.FAILED_TO_BUILD):
            cases.append(Case("", result.name, result.status, 0.0, result.reason or result.status.value))
        suite = _suite(result.name, cases, result.seconds)
        properties = Element("properties")
        facts = [("status", result.status.value), ("cached", str(result.cached).lower())]
        for name, value in facts + [(f"metric.{name}", value) for name, value in result.metrics]:
            SubElement(properties, "property", name=name, value=value)
        suite.insert(0, properties)
        if logs := [run.log for run in result.runs if run.status.is_failure]:
            SubElement(suite, "system-out").text = "\n".join(logs)
        root.append(suite)
    if errors:
        failures = [Case("", f"error {n}", Status.FAILED_TO_BUILD, 0.0, e) for n, e in enumerate(errors, 1)]
        root.append(_suite("build", failures, 0.0))
    _count(root)
    root.set("time", f"{sum(result.seconds for result in results):.3f}")
    indent(root)
    return _document(root)


def _read_case(element: Element) -> Case:
    problems = [child for child in element if child.tag in ("failure", "error")]
    skips = element.findall("skipped")
    # GoogleTest marks a disabled case only by this attribute.
    skipped = skips or element.get("status") == "notrun"
    status = Status.FAILED if problems else Status.SKIPPED if skipped else Status.PASSED
    messages = [(child.text or "").strip() or child.get("message", "") for child in problems or skips]
    return Case(
        printable(element.get("classname", "")),
        printable(element.get("name", "")),
        status,
        _seconds(element.get("time", "")),
        printable("\n".join(messages)),
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) else 0.0


def _case_for_whole(name: str, run: Run, cases: Sequence[Case]) -> Case | None:
    """A test can crash or hang after all its cases have passed."""
    if cases and (not run.status.is_failure or any(case.status.is_failure for case in cases)):
        return None
    return Case("", name, run.status, run.ending.seconds, run.reason)


def _suite(name: str, cases: Sequence[Case], seconds: float) -> Element:
    name = printable(name)
    suite = Element("testsuite", name=name, time=f"{seconds:.3f}")
    for case in cases:
        names = {"name": printable(case.name), "classname": case.suite or name}
        element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        if case.status not in (Status.PASSED, Status.FLAKY):
            message = printable(case.message)
            verdict = _VERDICTS.get(case.status, "error")
            SubElement(element, verdict, message=message.partition("\n")[0]).text = message
    _count(suite)
    return suite


def _count(group: Element) -> None:
    cases = list(group.iter("testcase"))
    group.set("tests", str(len(cases)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        group.set(attribute, str(sum(case.find(tag) is not None for case in cases)))


def _document(root: Element) -> bytes:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'.encode()
