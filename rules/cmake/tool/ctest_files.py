"""Gives each of CTest's tests a CTestTestfile.cmake of its own, with the tests that must run beside it."""

from __future__ import annotations

import itertools
import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from places import BUILD, Mistake, work

_ARGUMENT = r'"(?:\\.|[^"\\])*+"|\[(?P<equals>=*)\[.*?\](?P=equals)\]'
# CMake starts each command on a line of its own.
_COMMAND = re.compile(
    rf'^ *(?P<name>\w+)\((?P<text>(?:{_ARGUMENT}|\\.|[^"\\)])*+)\)', re.MULTILINE | re.DOTALL
)
_FIRST_ARGUMENT = re.compile(rf"\s*({_ARGUMENT}|\S+)", re.DOTALL)
_BACKTRACE = re.compile(r'_BACKTRACE_TRIPLES "(?:\\.|[^"\\])*+"')
# What the modules of GoogleTest, Catch2 and doctest add to the name of a program.
_OF_A_PROGRAM = re.compile(r"(\[\d+\]|[_-][0-9a-f]{7,})?_include(-[0-9a-f]{7,})?\.cmake$")
# CTest is started elsewhere, and would run them there.
_IN_FOLDER = """\
function(add_test name)
  set(words "")
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE ${last})
    string(APPEND words " \\"\\${ARGV${index}}\\"")
  endforeach()
  cmake_language(EVAL CODE "_add_test(${words})")
  set_tests_properties("${name}" PROPERTIES WORKING_DIRECTORY FOLDER)
endfunction()
"""
_TAG_WITH_A_MEANING = re.compile(r"manual|local|external|exclusive.*|(no|requires|block|depends-on|host)-.*")
_PLAIN_TAG = re.compile(r"[^\w.+-]")


@dataclass(eq=False)
class _Test:
    name: str
    commands: list[str]
    properties: dict[str, Any] = field(default_factory=dict)

    def listed(self, name: str) -> set[str]:
        return set(self.properties.get(name, ()))


def read_tests(ctest: str, more_depends: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    """Those that are discovered after the build are cases of one test for each file that lists them."""
    top = f"{work()}/{BUILD}"
    if not os.path.exists(f"{top}/CTestTestfile.cmake"):
        return
    declared: list[_Test] = []
    includes: dict[str, list[str]] = {}
    _read_folder(top, declared, includes)
    asked = subprocess.run([ctest, "--show-only=json-v1"], cwd=top, capture_output=True, check=False)
    if asked.returncode:
        raise Mistake(f"ctest cannot list the tests:\n{os.fsdecode(asked.stderr)}")
    listed: dict[str, list[Any]] = {}
    for each in json.loads(os.fsdecode(asked.stdout))["tests"]:
        listed.setdefault(each["name"], []).append(
            {p["name"]: p["value"] for p in each.get("properties", ())}
        )
    tests = []
    for test in declared:
        if listed.get(test.name):
            test.properties = listed[test.name].pop(0)
            tests.append(test)
    if unknown := {*more_depends, *itertools.chain(*more_depends.values())} - {test.name for test in tests}:
        raise Mistake(f"`test_depends` has {min(unknown)!r}, which is no test's name")
    for test in tests:
        test.properties["DEPENDS"] = [*test.listed("DEPENDS"), *more_depends.get(test.name, ())]
    companions = _Companions(tests)
    for test in tests:
        text = "".join(command for each in companions.of(test) for command in each.commands)
        yield {"name": test.name, "kind": "ctest", "arguments": [test.name, text], "tags": _tags(test)}
    fixtures = [test for test in tests if test.listed("FIXTURES_SETUP") or test.listed("FIXTURES_CLEANUP")]
    for folder, paths in includes.items():
        yield from _discovered(folder, paths, fixtures)


def _discovered(folder: str, paths: list[str], fixtures: list[_Test]) -> Iterator[dict[str, Any]]:
    """A file that is not of one program may set properties of any case, so each test has all of those."""
    start = "".join(command for test in fixtures for command in test.commands)
    start += _IN_FOLDER.replace("FOLDER", _quoted(folder))
    of_programs = [path for path in paths if _OF_A_PROGRAM.search(path)]
    for own in of_programs or paths[:1]:
        files = (path for path in paths if path == own or path not in of_programs)
        text = start + "".join(f"include({_quoted(path)})\n" for path in files)
        name = _OF_A_PROGRAM.sub("", os.path.basename(own)).removesuffix(".cmake")
        yield {"name": name, "kind": "cases", "arguments": [text, *(t.name for t in fixtures)], "tags": []}


def _read_folder(folder: str, tests: list[_Test], includes: dict[str, list[str]]) -> None:
    file = Path(folder, "CTestTestfile.cmake")
    own: dict[str, _Test] = {}
    conditions = 0
    for found in _COMMAND.finditer(os.fsdecode(file.read_bytes()) if file.exists() else ""):
        name, first = found["name"], _FIRST_ARGUMENT.match(found["text"])
        conditions += (name == "if") - (name == "endif")
        # The conditions ask for a configuration, which a plain `ctest` does not give.
        if conditions or not first:
            continue
        value = _value(first[1])
        if name == "add_test":
            default = f"set_tests_properties({first[1]} PROPERTIES WORKING_DIRECTORY {_quoted(folder)})\n"
            own[value] = _Test(value, [f"{found[0]}\n", default])
            tests.append(own[value])
        elif name == "set_tests_properties" and value in own:
            # With its line numbers, an edit above a test would run it again.
            own[value].commands.append(_BACKTRACE.sub('_BACKTRACE_TRIPLES ""', found[0]) + "\n")
        elif name == "include":
            includes.setdefault(folder, []).append(os.path.join(folder, value))
        elif name == "subdirs":
            _read_folder(os.path.normpath(os.path.join(folder, value)), tests, includes)


class _Companions:
    def __init__(self, tests: list[_Test]) -> None:
        self._positions = {test: position for position, test in enumerate(tests)}
        self._by: dict[tuple[str, str], list[_Test]] = {}
        for test in tests:
            keys = [
                (kind, name) for kind in ("FIXTURES_SETUP", "FIXTURES_CLEANUP") for name in test.listed(kind)
            ]
            for key in (("DEPENDS", test.name), *keys):
                self._by.setdefault(key, []).append(test)

    def of(self, test: _Test) -> list[_Test]:
        """It, its fixtures, and those that it DEPENDS on, whose files it may need. They keep their order."""
        found = [test]
        for each in found:
            required, cleaned = each.listed("FIXTURES_REQUIRED"), each.listed("FIXTURES_CLEANUP")
            keys = [("FIXTURES_SETUP", name) for name in required | cleaned]
            keys += (("FIXTURES_CLEANUP", name) for name in required)
            # CTest has a clean-up depend on all that use the fixture. Only its own verdict needs them.
            keys += (("DEPENDS", name) for name in each.listed("DEPENDS") if each is test or not cleaned)
            found += {other for key in keys for other in self._by.get(key, ())}.difference(found)
        return sorted(found, key=self._positions.__getitem__)


def _tags(test: _Test) -> list[str]:
    properties = test.properties
    labels = sorted(_PLAIN_TAG.sub("_", label) for label in test.listed("LABELS"))
    tags = [f"label-{label}" if _TAG_WITH_A_MEANING.fullmatch(label) else label for label in labels]
    tags += sorted(f"resources:{_PLAIN_TAG.sub('_', name)}:1" for name in test.listed("RESOURCE_LOCK"))
    if properties.get("RUN_SERIAL"):
        tags.append("exclusive-if-local")
    if properties.get("PROCESSORS", 1) > 1:
        tags.append(f"cpu:{properties['PROCESSORS']}")
    return tags


def _value(argument: str) -> str:
    if argument.startswith("["):
        return re.sub(r"^\[=*\[\n?|\]=*\]$", "", argument)
    return re.sub(r"\\(.)", r"\1", argument[1:-1] if argument.startswith('"') else argument)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'([\\"$])', r"\\\1", text) + '"'
