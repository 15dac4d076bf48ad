"""`--no-binary` and `--only-binary`: whether a package comes from a wheel or from its source archive."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pybuild.errors import Location, UserError
from pybuild.repositories.pypi.statements import Option
from pybuild.repositories.wheel_folder import normalize

NO_BINARY, ONLY_BINARY = "--no-binary", "--only-binary"
_ALL, _NONE = ":all:", ":none:"
# pip takes any start of an option's name that no other has.
_SHORTEST = {NO_BINARY: "--no-bi", ONLY_BINARY: "--only-b"}


class Rule(NamedTuple):
    option: Option
    # None for `extra_pip_args`.
    location: Location | None

    def __str__(self) -> str:
        place = self.location and f"{os.path.basename(self.location.file)}:{self.location.line}"
        return f"'{self.option}' in {place or 'extra_pip_args'}"

    @property
    def wants_source(self) -> bool:
        return self.option.name == NO_BINARY


@dataclass
class Formats:
    """As in pip, a later rule beats an earlier one, and a package's name beats an earlier `:all:`."""

    # By `normalize`d name, or `:all:`.
    _rules: dict[str, Rule] = field(default_factory=dict)

    def add(self, rule: Rule) -> None:
        if not rule.option.value or rule.option.value.startswith("-"):
            raise UserError(f"{rule} needs the names of packages, or {_ALL}, or {_NONE}", rule.location)
        names = rule.option.value.split(",")
        for index, name in enumerate(names):
            if name == _ALL:
                self._rules = {_ALL: rule}
                if _NONE not in names[index:]:
                    return
            elif name == _NONE:
                kept = self._rules.items()
                self._rules = {key: each for key, each in kept if each.wants_source != rule.wants_source}
            elif ":" in name:
                raise UserError(f"{rule} has '{name}', which is neither {_ALL} nor {_NONE}", rule.location)
            else:
                self._rules[normalize(name)] = rule

    def rule_for(self, name: str) -> Rule | None:
        return self._rules.get(normalize(name)) or self._rules.get(_ALL)


def split_arguments(arguments: Iterable[str]) -> tuple[Sequence[Rule], tuple[str, ...]]:
    """The rules among `extra_pip_args`, and the rest. pip never sees a rule: it would undo pybuild's own."""
    rules, rest, words = [], [], iter(arguments)
    for word in words:
        start, has_value, value = word.partition("=")
        names = (
            name for name, least in _SHORTEST.items() if name.startswith(start) and start.startswith(least)
        )
        if name := next(names, None):
            rules.append(Rule(Option(name, value if has_value else next(words, "")), None))
        else:
            rest.append(word)
    return rules, tuple(rest)
