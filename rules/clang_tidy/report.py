"""usage: report.py PLAN

Turns the findings of all sources into a test's result, with a case for each file.
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

_NOT_OURS = ("/", "external/", "pybuild-out/")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _is_ours(path: str, excluded: tuple[str, ...]) -> bool:
    if "/_virtual_includes/" in path:
        return "/external/" not in path
    return not f"{path}/".startswith(_NOT_OURS + excluded)


def _by_file(results: list[dict[str, Any]], excluded: tuple[str, ...]) -> dict[str, list[str]]:
    """A header's findings are its own, and count once, however many sources include it."""
    texts: dict[str, dict[str, None]] = {result["source"]: {} for result in results}
    for result in results:
        for finding in result["findings"]:
            ours = [path for path in finding["files"] if _is_ours(path, excluded)]
            if ours or finding["is_fatal"]:
                texts.setdefault(ours[0] if ours else result["source"], {})[finding["text"]] = None
    return {path: list(texts[path]) for path in sorted(texts)}


def _write_cases(path: str, findings: dict[str, list[str]], checked: set[str]) -> None:
    suite = ElementTree.Element("testsuite", name="clang-tidy")
    for file, texts in findings.items():
        case = ElementTree.SubElement(suite, "testcase", name=file, file=file)
        if texts:
            text = _NOT_IN_XML.sub("?", "".join(texts))
            ElementTree.SubElement(case, "failure", message=text.partition("\n")[0]).text = text
        elif file not in checked:
            ElementTree.SubElement(case, "skipped", message="its .clang-tidy turns on no check")
    ElementTree.ElementTree(suite).write(path, encoding="utf-8")


def main(plan_file: str, *arguments: str) -> int:
    if arguments:
        print("this test takes no arguments: flags for clang-tidy go in `options`")
        return 1
    plan = json.loads(Path(plan_file).read_bytes())
    results = [json.loads(Path(path).read_bytes()) for path in plan["results"]]
    findings = _by_file(results, tuple(plan["excluded"]))
    checked = {result["source"] for result in results if not result["is_off"]}
    if cases := os.environ.get("XML_OUTPUT_FILE"):
        _write_cases(cases, findings, checked)
    texts = [text for each in findings.values() for text in each]
    sys.stdout.buffer.write("".join(texts).encode())
    if not checked:
        print("SKIPPED: no .clang-tidy turns on a check")
        return 77
    return 1 if texts else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
