"""How values cross between Python and Starlark. prelude/1_values.star describes the forms.

They go to Starlark as plain data, and come back as the text of starlark-go's `repr`.
"""

import ast
import functools
import itertools
import re
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pybuild.errors import UserError
from pybuild.starlark.host import Builtin, Held, HostObject, Verbatim
from pybuild.starlark.layout import END, MAX_WEIGHT, SERIAL_DIGITS, TAG, Form
from pybuild.starlark.strings import for_binding
from pybuild.starlark.values import FrozenDict, FrozenList, Prefetched, Set, Struct, frozen

# As plain numbers, which the binding takes and Python compares sooner.
LOOSE_STRUCT, PREFETCHED, TIGHT_STRUCT, KEEPER, DEPSET, SET, HELD, BUILTIN = map(int, Form)
_SCALARS = frozenset({int, bool, float, type(None)})
Holdable = FrozenList | FrozenDict | Struct


class _Reference(weakref.ref[HostObject]):
    """Cheaper to make than weakref.KeyedRef."""

    __slots__ = ("serial",)
    serial: str


_objects: dict[str, _Reference] = {}
_serials = itertools.count()


def _forget(reference: _Reference) -> None:
    _objects.pop(reference.serial, None)


def register(value: HostObject, text: str) -> bytes:
    handle = value.handle = text.encode(errors="replace")
    reference = _Reference(value, _forget)
    reference.serial = text[-SERIAL_DIGITS:]
    _objects[reference.serial] = reference
    return handle


def handle_of(value: HostObject) -> bytes:
    handle: bytes | None = getattr(value, "handle", None)
    if handle is not None:
        return handle
    return register(value, f"{value.handle_prefix()}{END}{next(_serials):0{SERIAL_DIGITS}x}")


def _gone() -> UserError:
    return UserError("this value belongs to a rule whose implementation has already returned")


def resolve(handle: bytes) -> Any:
    reference = _objects.get(handle[-SERIAL_DIGITS:].decode())
    if reference is None:
        raise _gone()
    return reference()


_TAG_OBJECT = HostObject()
register(_TAG_OBJECT, TAG.decode())


# Starlark compares handles, so equal structs must have one.
_twins: weakref.WeakValueDictionary[Any, Struct] = weakref.WeakValueDictionary()


def twin_of(value: Struct) -> Struct:
    """The one among all equal structs that has a handle."""
    if hasattr(value, "handle"):
        return value
    if hasattr(value, "twin"):
        return value.twin
    value = frozen(value)
    twin = _twins.setdefault(_identity(value), value)
    if twin is value:
        handle_of(value)
    else:
        value.twin = twin
    return twin


def _identity(value: Any) -> Any:
    """Equal only for values that Starlark cannot tell apart."""
    kind = type(value)
    if kind is Struct:
        members = ((name, x if type(x) is str else _member_identity(x)) for name, x in value.members.items())
        return value.constructor, frozenset(members)
    if isinstance(value, (list, tuple, dict)):
        return kind, *map(_member_identity, value.items() if isinstance(value, dict) else value)
    return (kind, repr(value)) if kind in _SCALARS else value


def _member_identity(value: Any) -> Any:
    if type(value) is Struct and value.constructor.is_compiled:
        return twin_of(value).handle
    return _identity(value)


def must_stay_frozen(value: Any) -> bool:
    """Whether a plain copy of it could be changed, where the value itself cannot."""
    kind = type(value)
    if kind is Struct:
        is_copied = value.is_frozen and not value.constructor.is_compiled
        return is_copied and any(map(must_stay_frozen, value.members.values()))
    return kind is FrozenList or kind is FrozenDict


class Encoder:
    def __init__(self, hold: Callable[[Holdable], Held | None]) -> None:
        """`hold` puts a value in the heap, unless it is there or is not worth it."""
        self._hold = hold
        # Starlark holds only handles, so the objects behind them are kept here.
        self.alive: list[HostObject | Holdable] = []

    def answer(self, value: Any) -> Any:
        """For a value that the prelude unpacks."""
        if must_stay_frozen(value):
            self.alive.append(value)
            value = self._hold(value) or value
        return self.encode(value)

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            if "\0" in value:
                raise UserError("a string that holds a NUL character cannot be given to Starlark")
            return value if value.isascii() else for_binding(value)
        if kind in _SCALARS:
            return value
        if kind is list or kind is FrozenList:
            return list(map(self.encode, value))
        if kind is Struct:
            if not value.constructor.is_compiled:
                return _struct_form(self.encode(value.constructor), self.encode(dict(value.items)))
            value = twin_of(value)
        if isinstance(value, HostObject):
            self.alive.append(value)
            handle = getattr(value, "handle", None) or handle_of(value)
            return (TAG, BUILTIN, handle, value.name) if type(value) is Builtin else handle
        if kind is dict or kind is FrozenDict:
            return dict(zip(map(self.encode, value), map(self.encode, value.values()), strict=False))
        if kind is Held:
            return (TAG, HELD, value.slot.number, value.key)
        if kind is Prefetched:
            members = {name: self.encode(member) for name, member in value.members.items()}
            slot = self.answer(value.defaults)[2] if value.defaults else None
            return (TAG, PREFETCHED, self.encode(value.target), members, slot)
        if kind is Set:
            return (TAG, SET, None, dict.fromkeys(map(self.encode, value.items)))
        if isinstance(value, tuple):
            return tuple(map(self.encode, value))
        return self.encode(Builtin(value.__name__, value))


def _struct_form(constructor: bytes, fields: dict[str, Any]) -> tuple[Any, ...]:
    """Equal structs must have the same form, so this follows `make_struct` of the prelude."""
    weight = 1 + _weight(fields.values())
    if weight > MAX_WEIGHT:
        return (TAG, LOOSE_STRUCT, constructor, fields)
    return (TAG, TIGHT_STRUCT, constructor, weight, tuple(fields), *fields.values())


def _weight(values: Iterable[Any]) -> int:
    weight = 0
    for value in values:
        if type(value) is tuple and value[:1] != (TAG,):
            weight += 1 + _weight(value)
        elif type(value) is tuple and value[1] == TIGHT_STRUCT:
            weight += value[3]
        elif type(value) in (list, dict) or (type(value) is tuple and value[1] != BUILTIN):
            weight += MAX_WEIGHT
    return weight


_STRING = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"')
_TOKEN = re.compile(r"\[\.\.\.\]|\{\.\.\.\}|range\([^)]*\)|<[^>]*>|[][(){}]|[^][(){}\s,:]+")
_CONSTANTS = {"None": None, "True": True, "False": False}
_STRAY_ESCAPE = re.compile(r"\\\\|\\x([89a-f].)")
# Short strings, such as the names of attributes, come again for each target.
_LONGEST_SHARED = 32
_OPEN, _VALUE, _CLOSE, _FUNCTION, _UNUSUAL = range(5)


def _close_dict(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2], strict=True))


def _close_tuple(items: list[Any]) -> Any:
    if not items or items[0] is not _TAG_OBJECT:
        return tuple(items)
    form = items[1]
    if form == TIGHT_STRUCT:
        return Struct(items[2], dict(zip(items[4], items[5:], strict=True)))
    if form == LOOSE_STRUCT:
        return Struct(items[2], items[3])
    if form == DEPSET:
        maker, elements, order = items[3]
        return maker.function(elements, order)
    return Set(tuple(items[3])) if form == SET else items[2]


_CLOSERS: dict[str, Callable[[list[Any]], Any]] = {"]": list, "}": _close_dict, ")": _close_tuple}


def _step(token: str) -> tuple[int, Any]:
    if token in ("[", "{", "("):
        return _OPEN, None
    if token in _CLOSERS:
        return _CLOSE, _CLOSERS[token]
    if token in _CONSTANTS:
        return _VALUE, _CONSTANTS[token]
    if token[0] == "<":
        return _FUNCTION, token
    try:
        return _VALUE, int(token) if token.lstrip("-").isdigit() else float(token)
    except ValueError:
        return _UNUSUAL, token


def _steps(gap: str) -> tuple[list[tuple[int, Any]], bool]:
    """What the text between two strings says, and whether the second is a handle."""
    return [_step(token) for token in _TOKEN.findall(gap.removesuffix("b"))], gap.endswith("b")


_usual_steps = functools.lru_cache(maxsize=2048)(_steps)


@functools.lru_cache(maxsize=256)
def _unescape(text: str) -> str:
    text = _STRAY_ESCAPE.sub(lambda match: f"\\udc{match[1]}" if match[1] else match[0], text)
    plain: str = ast.literal_eval(f'"{text}"')
    return plain


def _unusual(token: str, for_display: bool) -> Any:
    if token.startswith("range("):
        numbers = range(*map(int, token[len("range(") : -1].split(",")))
        return numbers if for_display else list(numbers)
    if for_display:
        return Verbatim(token)
    if token in ("[...]", "{...}"):
        raise UserError("this value contains itself")
    raise UserError(f"this value cannot be passed here: {token[:40]}")


def decode(
    text: str, substitutes: Iterable[Any] = (), *, for_display: bool = False, nul: bool = False
) -> Any:
    """The value of a `repr`. `substitutes` are what the prelude's function of that name gives.

    A NUL would cut a path or a command short, so a string may hold one only if `nul` says so.
    """
    return _decode(text, iter(substitutes), for_display, nul or for_display)


def _decode(text: str, substitutes: Iterator[Any], for_display: bool, nul: bool) -> Any:
    parts = _STRING.split(text)
    parts.append("")
    items: list[Any] = []
    outer: list[list[Any]] = []
    pieces = iter(parts)
    for gap, string in zip(pieces, pieces, strict=False):
        if gap != ", " and gap != ": ":
            steps, is_handle = _usual_steps(gap) if len(gap) < 100 else _steps(gap)
            for step, detail in steps:
                if step == _OPEN:
                    outer.append(items)
                    items = []
                elif step == _CLOSE:
                    closed = detail(items)
                    items = outer.pop()
                    items.append(closed)
                elif step == _VALUE:
                    items.append(detail)
                elif step == _UNUSUAL:
                    items.append(_unusual(detail, for_display))
                elif (substitute := next(substitutes, None)) is None:
                    items.append(Verbatim(detail))
                elif type(substitute) is bytes:
                    items.append(resolve(substitute))
                else:
                    items.append(_decode(substitute, substitutes, for_display, nul))
            if is_handle:
                reference = _objects.get(string[-SERIAL_DIGITS:])
                if reference is None:
                    raise _gone()
                items.append(reference())
                continue
        if "\\" in string:
            string = _unescape(string)
            if "\0" in string and not nul:
                raise UserError(f"a string that holds a NUL character cannot be passed here: {string[:40]!r}")
        items.append(sys.intern(string) if len(string) <= _LONGEST_SHARED else string)
    return items[0]
