"""The flags of a toolchain's features: templates that are expanded with an action's variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pybuild.api.depset import Depset
from pybuild.errors import UserError
from pybuild.starlark.host import type_name
from pybuild.starlark.values import Struct

Variables = dict[str, Any]
_PERCENT = re.compile(r"(%%|%\{[^}]+\}|%)")


def field(value: Any, name: str, *kinds: type) -> Any:
    """A field of what a function of cc_toolchain_config_lib.bzl made. Any struct of that shape will do."""
    found = value.get(name) if isinstance(value, Struct) else NotImplemented
    if not isinstance(found, kinds):
        raise UserError(
            f"in the toolchain's configuration, a {type_name(value)} has no suitable field '{name}'",
            hint="make it with a function of cc_toolchain_config_lib.bzl",
        )
    return found


def items(value: Any, name: str, kind: type) -> tuple[Any, ...]:
    found = tuple(field(value, name, list, tuple))
    if strangers := [item for item in found if not isinstance(item, kind)]:
        raise UserError(f"in the toolchain's configuration, '{name}' cannot hold a {type_name(strangers[0])}")
    return found


def optional(value: Any, name: str, kind: type) -> Any:
    return field(value, name, kind, type(None))


def lookup(variables: Variables, name: str) -> Any:
    """None if it is not available. A dot selects a field."""
    if name in variables or "." not in name:
        return variables.get(name)
    owner, _, member = name.rpartition(".")
    holder = lookup(variables, owner)
    return holder.get(member) if isinstance(holder, Struct) else None


def _required(variables: Variables, name: str, what: str, *kinds: type) -> Any:
    value = lookup(variables, name)
    if value is None:
        hint = f'give the flag_group expand_if_available = "{name}"'
        raise UserError(f"the variable '{name}' is not available", hint=hint)
    if not isinstance(value, kinds):
        raise UserError(f"the variable '{name}' is a {type_name(value)}, not a {what}")
    return value


def _text(variables: Variables, name: str) -> str:
    value = _required(variables, name, "string", str, int)
    return value if isinstance(value, str) else str(int(value))


class Template:
    """A text in which `%{name}` stands for a variable, and `%%` for a percent sign."""

    def __init__(self, text: str) -> None:
        self._parts = _PERCENT.split(text)
        if "%" in self._parts:
            raise UserError(f"in {text!r}, a '%' must start '%{{name}}'", hint="write a percent sign as '%%'")

    def expand(self, variables: Variables) -> str:
        parts = self._parts.copy()
        parts[1::2] = ("%" if part == "%%" else _text(variables, part[2:-1]) for part in parts[1::2])
        return "".join(parts)


@dataclass(frozen=True, slots=True)
class FlagGroup:
    flags: tuple[Template, ...]
    groups: tuple["FlagGroup", ...]
    iterate_over: str | None
    if_available: str | None
    if_not_available: str | None
    if_true: str | None
    if_false: str | None
    # A variable and its value.
    if_equal: tuple[str, str] | None

    @classmethod
    def read(cls, group: Struct) -> "FlagGroup":
        equal = optional(group, "expand_if_equal", Struct)
        return cls(
            flags=tuple(map(Template, items(group, "flags", str))),
            groups=tuple(map(cls.read, items(group, "flag_groups", Struct))),
            iterate_over=optional(group, "iterate_over", str),
            if_available=optional(group, "expand_if_available", str),
            if_not_available=optional(group, "expand_if_not_available", str),
            if_true=optional(group, "expand_if_true", str),
            if_false=optional(group, "expand_if_false", str),
            if_equal=(field(equal, "name", str), field(equal, "value", str)) if equal else None,
        )

    def expand(self, variables: Variables) -> Iterator[str]:
        if not self._applies(variables):
            return
        for scope in self._scopes(variables):
            for flag in self.flags:
                yield flag.expand(scope)
            for group in self.groups:
                yield from group.expand(scope)

    def _applies(self, variables: Variables) -> bool:
        if self.if_available and lookup(variables, self.if_available) is None:
            return False
        if self.if_not_available and lookup(variables, self.if_not_available) is not None:
            return False
        if self.if_true and not lookup(variables, self.if_true):
            return False
        # A variable that is not available is not false either.
        if self.if_false and ((value := lookup(variables, self.if_false)) is None or value):
            return False
        if self.if_equal:
            name, wanted = self.if_equal
            return lookup(variables, name) is not None and _text(variables, name) == wanted
        return True

    def _scopes(self, variables: Variables) -> Iterator[Variables]:
        if not self.iterate_over:
            yield variables
            return
        values = _required(variables, self.iterate_over, "sequence", list, tuple, Depset)
        for value in values.to_list() if isinstance(values, Depset) else values:
            yield variables | {self.iterate_over: value}
