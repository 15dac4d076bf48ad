"""Values that depend on the configuration."""

import weakref
from typing import Any, NamedTuple

import xxhash

from pybuild.api.label import Label
from pybuild.errors import UserError
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import HostObject

DEFAULT_CONDITION = Label("", "conditions", "default")


class Branches(NamedTuple):
    """One call of `select`."""

    values: dict[Any, Any]
    no_match_error: str


class Select(HostObject):
    """A sum of plain values and `Branches`."""

    __slots__ = ("digest", "parts")
    starlark_type = "select"

    def __init__(self, parts: tuple[Any, ...], digest: str = "") -> None:
        self.parts = parts
        self.digest = digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Select) and self.parts == other.parts

    __hash__ = HostObject.__hash__

    def conditions(self) -> list[Label]:
        keys = (key for part in self.parts if isinstance(part, Branches) for key in part.values)
        return [key for key in keys if key is not DEFAULT_CONDITION]

    def alternatives(self) -> list[Any]:
        """Every value that it may be made of."""
        return [
            value
            for part in self.parts
            for value in (part.values.values() if isinstance(part, Branches) else (part,))
            if value is not None
        ]

    def starlark_operate(self, operator: str, left: Any, right: Any) -> Any:
        allowed = {"+": (Select, list, tuple, str, int), "|": (Select, dict)}.get(operator, ())
        if not (isinstance(left, allowed) and isinstance(right, allowed)):
            return super().starlark_operate(operator, left, right)
        parts = tuple(p for x in (left, right) for p in (x.parts if isinstance(x, Select) else (x,)))
        return _shared(parts, operator.join(map(_digest, (left, right))))

    def iteration_hint(self) -> str:
        return "a select has no value until analysis; only a rule's implementation can look into it"

    def starlark_repr(self) -> str:
        return " + ".join(
            f"select({starlark_repr(part.values)})" if isinstance(part, Branches) else starlark_repr(part)
            for part in self.parts
        )


# Starlark compares handles, so equal values must be one object.
_selects: weakref.WeakValueDictionary[str, Select] = weakref.WeakValueDictionary()


def _digest(part: Any) -> str:
    if isinstance(part, Select):
        return part.digest or _digest(part.parts)
    return xxhash.xxh3_128_hexdigest(ascii(part).encode())


def _shared(parts: tuple[Any, ...], digest: str) -> Select:
    return _selects.setdefault(digest, Select(parts, digest))


def select(x: dict[str | Label, Any], no_match_error: str = "") -> Select:
    if not x:
        raise UserError("select({}) has no condition, so it can never match")
    branches = Branches(x, no_match_error)
    return _shared((branches,), _digest(branches))
