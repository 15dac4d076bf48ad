"""Finds the custom targets that only run lit, such as those of `add_lit_testsuite`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from places import inside
from steps import Steps

from targets import Model

_LIT = re.compile(r"(.*/)?(llvm-lit|lit)(\.py)?")
_RUNS_LIT = re.compile(r"[/ ](llvm-lit|lit)(\.py)?\b")


def read_lit_tests(steps: Steps, model: Model) -> list[dict[str, Any]]:
    """Most repeat a part of another. Only those that run each file once are not `manual`."""
    tests = list(_candidates(steps, model))
    covered: list[str] = []
    for test in sorted(
        tests, key=lambda test: (len(test["paths"]), max(map(len, test["paths"])), test["name"])
    ):
        if all(f"{path}/".startswith(tuple(covered)) for path in test["paths"]):
            test["tags"].append("manual")
        else:
            covered += (f"{path}/" for path in test["paths"])
    return tests


def _candidates(steps: Steps, model: Model) -> Iterator[dict[str, Any]]:
    for target in model.targets:
        nodes = steps.commands_for(inside(target.name)) if target.type == "UTILITY" else []
        node = next((n for n in nodes if n.outputs[0].endswith(f"/CMakeFiles/{target.name}")), None)
        if not node or not _RUNS_LIT.search(command := node.edge.value("command")):
            continue
        words = shlex.split(command)
        if words[:1] != ["cd"] or words.count("&&") != 1 or not any(map(_LIT.fullmatch, words[3:5])):
            continue
        start = next(index for index in (3, 4) if _LIT.fullmatch(words[index])) + 1
        folders = [os.path.join(words[1], word) for word in words[start:] if not word.startswith("-")]
        paths = [_source_of(inside(folder), model) for folder in folders if os.path.exists(folder)]
        if paths:
            yield {
                "name": target.name,
                "kind": "lit",
                "arguments": [command],
                "needs": node.inputs + node.order_only,
                "paths": paths,
                # lit uses every core, and its tests often run code that is made for this processor.
                "tags": ["depends-on-processor", "exclusive-if-local"],
            }


def _source_of(path: str, model: Model) -> str:
    """A suite is named by its build folder, and a part of it by its source folder."""
    folder = path
    while folder not in model.folders and "/" in folder:
        folder = folder.rpartition("/")[0]
    return model.folders.get(folder, folder) + path[len(folder) :]
