"""The rules that need no `load`. Each is loaded from its .bzl file only by the files that name it."""

import functools
import json
from collections.abc import Callable, Iterable
from typing import Any

from pybuild.api.label import Label, LabelParser
from pybuild.errors import did_you_mean
from pybuild.repositories.catalog import RULES_DIR
from pybuild.starlark.host import Namespace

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
        self._working, unavailable, self._symbols = (
            {name: parse(file) for file, names in table[section].items() for name in names}
            for section in ("rules", "unavailable_rules", "symbols")
        )
        self._rules = self._working | unavailable

    def rules(self, names: Iterable[str]) -> list[tuple[Label, str]]:
        """Those of the names that are rules, each with its file."""
        return [(self._rules[name], name) for name in sorted(names) if name in self._rules]

    def is_unavailable(self, name: str) -> bool:
        """Whether it is a rule whose targets can be declared, and not built."""
        return name in self._rules and name not in self._working

    def rule_names(self) -> Iterable[str]:
        return self._working

    def symbols(self, names: Iterable[str]) -> list[tuple[Label, str]]:
        """Those of the names that a .bzl file may use, each with its file."""
        return [(self._symbols[name], name) for name in names if name in self._symbols]

    def hint(self, undefined: str) -> str | None:
        with open(f"{RULES_DIR}/{DEFINITIONS.name}", encoding="utf-8") as file:
            if f"\n{undefined} = " in file.read():
                return f'add load("{DEFINITIONS}", "{undefined}")'
        return did_you_mean(undefined, self._rules)


class Native(Namespace):
    """`native`. A rule that the file reaches only by `getattr` is loaded when it is asked for."""

    def __init__(
        self, predeclared: PredeclaredNames, load: Callable[[Label, str], Any], members: dict[str, Any]
    ) -> None:
        super().__init__("native", **members)
        self._predeclared = predeclared
        self._load = load

    def starlark_getattr(self, name: str) -> Any:
        if name not in self.members and (found := self._predeclared.rules([name])):
            return self._load(*found[0])
        return super().starlark_getattr(name)

    def starlark_dir(self) -> Iterable[str]:
        # A rule set asks `hasattr(native, ...)` to learn whether it must bring its own rule.
        members = (name for name in self.members if not self._predeclared.is_unavailable(name))
        return {*members, *self._predeclared.rule_names()}
