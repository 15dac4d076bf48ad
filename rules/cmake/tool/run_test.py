"""Runs a test with CTest or lit, and turns its verdict into an exit code.

Usage: run_test.py [OPTION...], with the kind of test and its arguments as JSON in $CMAKE_TEST.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

SKIPPED = 77
# GoogleTest would take these for its own, and a verdict such as WILL_FAIL is CTest's to give.
_NOT_PASSED_ON = ("CMAKE_TEST", "CMAKE_TEST_BUILD", "CMAKE_TEST_PYTHON", "TEST_PREMATURE_EXIT_FILE")


def run_one(options: list[str], name: str, text: str) -> int:
    """`text` also has the tests that must run beside it."""
    is_alone = len(re.findall(r"(?m)^ *add_test\(", text)) == 1
    results = _run_ctest(text, options, keeps_xml=is_alone)
    case = next(
        (case for case in results.iter("testcase") if case.get("name", "").split() == name.split()), None
    )
    if case is None:
        print(f"CTest did not run {name}")
        return 1
    if reason := _reason_for_skipping(case):
        print("SKIPPED:", reason)
        return SKIPPED
    return 0 if case.get("status") == "run" else 1


def run_cases(options: list[str], text: str, *fixtures: str) -> int:
    """`text` discovers the cases. CTest brings back those of the `fixtures` that they need."""
    if wanted := os.environ.pop("TESTBRIDGE_TEST_ONLY", None):
        options = [*options, "-R", wanted]
    if fixtures:
        options = [*options, "-E", f"^({'|'.join(map(re.escape, fixtures))})$"]
    results, failures, passes = _run_ctest(text, options, keeps_xml=False), 0, 0
    for case in results.iter("testcase"):
        case.set("classname", "")
        if _reason_for_skipping(case):
            if case.find("skipped") is None:
                ElementTree.SubElement(case, "skipped", message="disabled")
        elif case.get("status") == "run":
            passes += 1
        else:
            failures += 1
            for skipped in case.findall("skipped"):
                skipped.tag = "failure"
            for failure in case.findall("failure"):
                failure.text = case.findtext("system-out")
    ElementTree.ElementTree(results).write(os.environ["XML_OUTPUT_FILE"], encoding="utf-8")
    if not passes and not failures:
        print("SKIPPED: it has no case that runs")
        return SKIPPED
    return 1 if failures else 0


def run_lit(options: list[str], command: str) -> int:
    if wanted := os.environ.pop("TESTBRIDGE_TEST_ONLY", None):
        options = [*options, f"--filter={wanted}"]
    words = ["--xunit-xml-output", os.environ.pop("XML_OUTPUT_FILE"), *options]
    return subprocess.call(["/bin/sh", "-c", f"{command} {shlex.join(words)}"], env=_environment())


def _run_ctest(text: str, options: list[str], keeps_xml: bool) -> ElementTree.Element:
    """With `keeps_xml`, the program may report its own cases."""
    folder = Path(os.environ["TEST_TMPDIR"], ".ctest")
    folder.mkdir()
    (folder / "CTestTestfile.cmake").write_bytes(os.fsencode(text))
    build = Path(os.environ["CMAKE_TEST_BUILD"])
    if (build / "CTestCustom.cmake").exists():
        (folder / "CTestCustom.cmake").symlink_to(build / "CTestCustom.cmake")
    # Its other lines would lead CTest to the whole project's tests.
    if (settings := build / "DartConfiguration.tcl").exists():
        (folder / settings.name).write_bytes(
            b"".join(re.findall(rb"(?m)^TimeOut:.*\n", settings.read_bytes()))
        )
    environment = _environment()
    if not keeps_xml:
        del environment["XML_OUTPUT_FILE"]
    results = folder / "results.xml"
    subprocess.call(
        ["ctest", "--verbose", "--output-junit", str(results), *options], cwd=folder, env=environment
    )
    if not results.exists():
        sys.exit("CTest gave no results")
    return ElementTree.fromstring(results.read_bytes())


def _reason_for_skipping(case: ElementTree.Element) -> str:
    """CTest also calls a test skipped that it could not start, and counts that as a failure."""
    if case.get("status") == "disabled":
        return "it is DISABLED"
    reasons = (each.get("message", "") for each in case.findall("skipped"))
    return next((reason for reason in reasons if reason.startswith("SKIP_")), "")


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NOT_PASSED_ON}


if __name__ == "__main__":
    kind, *arguments = json.loads(os.environ["CMAKE_TEST"])
    sys.exit({"ctest": run_one, "cases": run_cases, "lit": run_lit}[kind](sys.argv[1:], *arguments))
