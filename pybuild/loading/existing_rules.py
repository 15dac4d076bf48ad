"""What `native.existing_rule` and `native.existing_rules` give."""

from collections.abc import Iterable
from typing import Any

from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.api.select import Branches, Select
from pybuild.errors import UserError
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import Function, HostObject


def as_dict(rule: Rule) -> dict[str, Any]:
    values = {name: rule.value(name) for name in rule.kind.attributes if not name.startswith("_")}
    known = {name: value for name, value in values.items() if not isinstance(value, Function | None)}
    return {name: _as_written(value, rule.label) for name, value in known.items()} | {"kind": rule.kind.name}


def _as_written(value: Any, owner: Label) -> Any:
    if isinstance(value, Label):
        if value.shares_package_with(owner):
            return f":{value.name}"
        return f"@{value}" if value.repo_name else str(value)
    if isinstance(value, Branches):
        return Branches(_as_written(value.values, owner), value.no_match_error)
    if isinstance(value, Select):
        return Select(tuple(_as_written(part, owner) for part in value.parts))
    if isinstance(value, dict):
        return {_as_written(key, owner): _as_written(item, owner) for key, item in value.items()}
    return tuple(_as_written(item, owner) for item in value) if isinstance(value, list) else value


class ExistingRules(HostObject):
    """The rules declared so far. As in Bazel it is a view, since a macro may ask thousands of times."""

    starlark_type = "dict"
    methods = ("get", "items", "keys", "values")

    def __init__(self, rules: list[Rule], positions: dict[str, int]) -> None:
        """The package goes on adding to both."""
        self._rules = rules
        self._positions = positions
        self._count = len(rules)

    def get(self, key: Any, default: Any = None) -> Any:
        return as_dict(self._rules[self._positions[key]]) if self.starlark_contains(key) else default

    def keys(self) -> list[str]:
        return [rule.label.name for rule in self._visible()]

    def values(self) -> list[dict[str, Any]]:
        return list(map(as_dict, self._visible()))

    def items(self) -> list[tuple[str, dict[str, Any]]]:
        return [(rule.label.name, as_dict(rule)) for rule in self._visible()]

    def _visible(self) -> Iterable[Rule]:
        return self._rules[: self._count]

    def starlark_contains(self, key: Any) -> bool:
        return isinstance(key, str) and self._positions.get(key, self._count) < self._count

    def starlark_index(self, key: Any) -> Any:
        if not self.starlark_contains(key):
            raise UserError(f"key {starlark_repr(key)} not found in dictionary")
        return self.get(key)

    def starlark_iterate(self) -> list[Any]:
        return self.keys()

    def starlark_repr(self) -> str:
        return starlark_repr(dict(self.items()))
