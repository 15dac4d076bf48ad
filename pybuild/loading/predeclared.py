"""The rules that need no `load`. Each is loaded from its .bzl file only by the files that name it."""

import functools
import json
from collections.abc import Iterable
from typing import Any

from pybuild.api.label import Label, LabelParser
from pybuild.errors import did_you_mean
from pybuild.loading.repositories import RULES_DIR

DEFINITIONS = Label("pybuild", "rules", "defs.bzl")


@functools.cache
def builtin_table() -> dict[str, Any]:
    """What the built-in rules offer without being asked for."""
    with open(f"{RULES_DIR}/predeclared.json", "rb") as file:
        table: dict[str, Any] = json.load(file)
    return table


class PredeclaredNames:
    def __init__(self) -> None:
        table = builtin_table()
        parse = LabelParser("pybuild", "").parse
        self._rules, self._symbols = (
            {name: parse(file) for file, names in table[section].items() for name in names}
            for section in ("rules", "symbols")
        )

    def rules(self, names: Iterable[str]) -> list[tuple[Label, str]]:
        """Those of the names that are rules, each with its file."""
        return [(self._rules[name], name) for name in sorted(names) if name in self._rules]

    def symbols(self, names: Iterable[str]) -> list[tuple[Label, str]]:
        """Those of the names that a .bzl file may use, each with its file."""
        return [(self._symbols[name], name) for name in names if name in self._symbols]

    def hint(self, undefined: str) -> str | None:
        with open(f"{RULES_DIR}/{DEFINITIONS.name}", encoding="utf-8") as file:
            if f"\n{undefined} = " in file.read():
                return f'add load("{DEFINITIONS}", "{undefined}")'
        return did_you_mean(undefined, self._rules)
