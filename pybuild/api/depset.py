"""Sets that share their parts."""

from typing import Any

from pybuild.errors import UserError, did_you_mean
from pybuild.starlark import wire
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import HostObject, name_of_type, type_name
from pybuild.starlark.values import Set, Struct

ORDERS = ("default", "postorder", "preorder", "topological")


class Depset(HostObject):
    __slots__ = ("children", "element_type", "holds_directories", "order")
    starlark_type = "depset"
    methods = ("to_list",)

    def __init__(self, children: tuple[Any, ...], element_type: type | None, order: str = "default") -> None:
        # Elements and other depsets, in the order of a walk.
        self.children = children
        self.element_type = element_type
        self.order = order
        # None until a command line has asked.
        self.holds_directories: bool | None = None

    def to_list(self) -> list[Any]:
        if len(self.children) == 1 and type(self.children[0]) is not Depset:
            return list(self.children)
        # Each part is visited once. Elements that come again are dropped afterwards, which is quicker.
        is_flat = Depset not in map(type, self.children)
        found: list[Any] = list(self.children) if is_flat else []
        visited: set[Depset] = set()
        walk = [] if is_flat else [iter(self.children)]
        while walk:
            for child in walk[-1]:
                if type(child) is not Depset:
                    found.append(child)
                elif child not in visited:
                    visited.add(child)
                    walk.append(iter(child.children))
                    break
            else:
                walk.pop()
        elements = _distinct(found)
        return elements[::-1] if self.order == "topological" else elements

    def __bool__(self) -> bool:
        return bool(self.children)

    def iteration_hint(self) -> str:
        return "call .to_list() on it"

    def starlark_repr(self) -> str:
        order = "" if self.order == "default" else f', order = "{self.order}"'
        return f"depset({starlark_repr(self.to_list())}{order})"


def _distinct(elements: list[Any]) -> list[Any]:
    try:
        return list(dict.fromkeys(elements))
    except TypeError:
        pass
    first: dict[Any, Any] = {}
    for element in elements:
        try:
            first.setdefault(element, element)
        except TypeError:
            # A struct that holds lists.
            first.setdefault(_hashable(element), element)
    return list(first.values())


def _hashable(value: Any) -> Any:
    if isinstance(value, Struct):
        return value.constructor, _hashable(value.items)
    if isinstance(value, (list, tuple, dict)):
        return (type_name(value), *map(_hashable, value.items() if isinstance(value, dict) else value))
    return value


def is_small(depsets: list[Depset], limit: int) -> bool:
    """Whether a walk of them all meets no more than `limit` elements and parts. It takes no longer itself."""
    pending = list(depsets)
    for part in pending:
        limit -= len(part.children)
        if limit < 0:
            return False
        pending += [child for child in part.children if type(child) is Depset]
    return True


_NO_ELEMENTS = frozenset({list, dict, Set, Depset})
EMPTY = Depset((), None)
# Empty bytes are false in Starlark, as an empty depset must be.
wire.register(EMPTY, "")


def depset(
    direct: list[Any] | None = None, order: str = "default", *, transitive: list[Depset] | None = None
) -> Depset:
    if order not in ORDERS:
        raise UserError(f"invalid depset order '{order}'", hint=did_you_mean(order, ORDERS))
    if not direct and not transitive:
        return EMPTY
    types: set[Any] = set(map(type, direct)) if direct else set()
    direct = direct or []
    parts = []
    for part in transitive or ():
        if part.children:
            parts.append(part)
            types.add(part.element_type)
            if part.order != order and "default" not in (order, part.order):
                raise UserError(f"a depset of order '{order}' cannot take one of order '{part.order}'")
    if not types:
        return EMPTY
    if len(types) > 1:
        names = sorted(map(name_of_type, types))
        raise UserError(f"a depset's elements must be of one type, but these are {' and '.join(names)}")
    (element_type,) = types
    if element_type in _NO_ELEMENTS:
        hint = "pass depsets in 'transitive'" if element_type is Depset else None
        raise UserError(f"a {name_of_type(element_type)} cannot be an element of a depset", hint=hint)
    if not direct and len(parts) == 1 and parts[0].order == order:
        return parts[0]
    if order == "preorder":
        return Depset((*direct, *parts), element_type, order)
    if order == "topological":
        return Depset((*reversed(parts), *reversed(direct)), element_type, order)
    return Depset((*parts, *direct), element_type, order)
