"""Structs, sets and frozen lists and dicts, as Python holds them."""

import operator
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import CompiledFunction, Function, Held, HostObject, Namespace, no_member
from pybuild.starlark.layout import Kind


class Constructor(HostObject):
    """Calling it makes a struct: `struct` itself, or a provider."""

    __slots__ = ("_known", "init", "is_compiled", "name")
    keeps_functions = True

    def __init__(self, name: str, init: Function | None = None) -> None:
        self.name = name
        # Turns a call's arguments into the fields.
        self.init = init
        # Whether compiled code has defined it. Its structs then reach starlark-go as handles.
        self.is_compiled = False
        self._known: frozenset[str] = frozenset()

    def allowed_fields(self) -> list[str] | None:
        """None if a struct may have any."""
        return None

    def check_fields(self, names: Collection[str]) -> None:
        if self._known.issuperset(names) or (allowed := self.allowed_fields()) is None:
            return
        self._known = frozenset(allowed)
        for name in names:
            if name not in allowed:
                hint = did_you_mean(name, allowed) or f"it has: {', '.join(allowed)}"
                raise UserError(f"provider {self.instance_type().name} has no field '{name}'", hint=hint)

    def instance_type(self) -> "Constructor":
        return self

    def handle_prefix(self) -> str:
        return Kind.COMPILED if isinstance(self.init, CompiledFunction) else Kind.CONSTRUCTOR


STRUCT = Constructor("struct")


class Struct(HostObject):
    """A struct or a provider's instance, made by compiled code or copied out of starlark-go."""

    __slots__ = ("_hash", "constructor", "held", "is_frozen", "members", "twin")
    starlark_type = "struct"

    _hash: int
    held: Held
    # The equal struct whose handle stands for this one too.
    twin: "Struct"

    def __init__(self, constructor: Constructor, members: dict[str, Any]) -> None:
        self.constructor = constructor
        self.members = members
        self.is_frozen = False

    @property
    def items(self) -> list[tuple[str, Any]]:
        return sorted(self.members.items())

    def get(self, name: str, default: Any = None) -> Any:
        return self.members.get(name, default)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Struct and self.constructor is other.constructor and self.members == other.members
        )

    def __hash__(self) -> int:
        try:
            return self._hash
        except AttributeError:
            self._hash = hash(frozenset(self.members.items()))
            return self._hash

    def handle_prefix(self) -> str:
        return Kind.NAMESPACE

    def starlark_getattr(self, name: str) -> Any:
        if name not in self.members:
            raise no_member(f"'{self.constructor.name}' value", name, self.members)
        return self.members[name]

    def starlark_dir(self) -> Iterable[str]:
        return self.members

    def starlark_operate(self, operator: str, left: Any, right: Any) -> Any:
        if operator != "+" or type(left) is not Struct or type(right) is not Struct:
            return super().starlark_operate(operator, left, right)
        if left.constructor is not right.constructor:
            raise UserError("cannot add the instances of two different providers")
        for name in sorted(left.members.keys() & right.members.keys()):
            raise UserError(f"cannot add structs that both have the field '{name}'")
        return Struct(left.constructor, left.members | right.members)


def struct(constructor: Constructor = STRUCT, /, **fields: Any) -> Struct:
    return Struct(constructor, fields)


@dataclass(frozen=True, slots=True)
class Set:
    """A copy of a set."""

    items: tuple[Any, ...]
    starlark_type: ClassVar[str] = "set"

    def __bool__(self) -> bool:
        return bool(self.items)


class FrozenList(list[Any]):
    """Starlark refuses to change it.

    starlark-go copies it once. That starts the running evaluation again, so share one where that is possible.
    """

    __slots__ = ("held",)
    starlark_type = "list"
    held: Held


class FrozenDict(dict[Any, Any]):
    __slots__ = ("held",)
    starlark_type = "dict"
    held: Held


_NO_ITEMS, _NO_ENTRIES = FrozenList(), FrozenDict()


def frozen(value: Any) -> Any:
    """The value, or a copy of it in which no list or dict can be changed."""
    kind = type(value)
    if kind not in _MAY_CHANGE:
        return value
    if kind is list:
        if not value:
            return _NO_ITEMS
        return FrozenList(value if _MAY_CHANGE.isdisjoint(map(type, value)) else map(frozen, value))
    if kind is Struct:
        return value if value.is_frozen else _frozen_struct(value)
    if kind is dict:
        return FrozenDict(zip(value, map(frozen, value.values()), strict=False)) if value else _NO_ENTRIES
    if _MAY_CHANGE.isdisjoint(map(type, value)):
        return value
    items = tuple(map(frozen, value))
    return value if all(map(operator.is_, items, value)) else items


def _frozen_struct(value: Struct) -> Struct:
    changed = {
        name: copy
        for name, member in value.members.items()
        if type(member) in _MAY_CHANGE and (copy := frozen(member)) is not member
    }
    if changed:
        value = Struct(value.constructor, value.members | changed)
    value.is_frozen = True
    return value


_MAY_CHANGE = frozenset({list, dict, tuple, Struct})


class FrozenNamespace(Namespace):
    """One whose lists and dicts cannot be changed. It should be long-lived, since freezing takes time."""

    __slots__ = ("_frozen",)

    def __init__(self, name: str, /, **members: Any) -> None:
        self.name = name
        self.members = members
        self._frozen: dict[str, Any] | None = None

    def starlark_getattr(self, name: str) -> Any:
        value = super().starlark_getattr(name)
        if type(value) not in (list, dict):
            return value
        self._frozen = self._frozen or {}
        if name not in self._frozen:
            self._frozen[name] = frozen(value)
        return self._frozen[name]


class CopyingNamespace(Namespace):
    """One that gives each reader a list of its own."""

    __slots__ = ()

    def starlark_getattr(self, name: str) -> Any:
        value = super().starlark_getattr(name)
        return value.copy() if type(value) is list else value


class Prefetched(NamedTuple):
    """A host object that reaches Starlark with some of its members, frozen. Others are asked for as usual."""

    target: HostObject
    members: dict[str, Any]
    # A dict of more members, which many objects share.
    defaults: FrozenDict | None = None
