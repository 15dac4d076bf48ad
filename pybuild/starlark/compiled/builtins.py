"""Starlark's own functions."""

import functools
from collections.abc import Callable
from typing import Any

from pybuild.errors import Location, UserError
from pybuild.starlark.compiled.calls import call, call_host
from pybuild.starlark.compiled.methods import member
from pybuild.starlark.compiled.operators import COLLECTIONS, DICTS, SEQUENCES, is_key
from pybuild.starlark.compiled.running import ask_go, running
from pybuild.starlark.compiled.text import message, to_repr, to_str
from pybuild.starlark.desugar import METHODS
from pybuild.starlark.host import CompiledBuiltin, HostObject, type_name
from pybuild.starlark.strings import STRAY_BYTE, to_bytes
from pybuild.starlark.values import Set, Struct

# By name and number of arguments, as for methods.
USUAL: dict[tuple[str, int], Callable[..., Any]] = {("repr", 1): to_repr, ("str", 1): to_str}


def builtin(name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name == "fail":
        return _fail(*args, **kwargs)
    if name == "sorted" and len(args) == 1 and kwargs.keys() == {"key"}:
        return _sorted(args[0]) if kwargs["key"] is None else _sorted_by(args[0], kwargs["key"])
    if name == "dict" and len(args) <= 1 and kwargs:
        return {**builtin(name, *args), **kwargs}
    if not kwargs and (usual := USUAL.get((name, len(args)))):
        return usual(*args)
    return _unusual(name, *args, **kwargs)


def _unusual(name: str, /, *args: Any, **kwargs: Any) -> Any:
    positional = "".join(f"args[{position}], " for position in range(len(args)))
    named = ", ".join(f"{keyword} = kwargs['{keyword}']" for keyword in kwargs if keyword.isidentifier())
    return ask_go("args, kwargs", f"return {name}({positional}{named})", args, kwargs)


def _usual(name: str, *counts: int) -> Callable[[Callable[..., Any]], None]:
    return lambda function: USUAL.update({(name, count): function for count in counts})


def _fail(*args: Any, msg: Any = None, attr: Any = None, sep: str = " ") -> None:
    text = message(args if msg is None else (msg, *args), sep)
    raise UserError(f"attribute {to_str(attr)}: {text}" if attr else text)


def printed(file: str, line: int, column: int, /, *args: Any, sep: str = " ") -> None:
    report = functools.partial(running.get().go.report, Location(file, line, column))
    call_host("print", report, (message(args, sep),), {})


def _of_a_collection(name: str, function: Callable[[Any], Any]) -> None:
    @_usual(name, 1)
    def run(values: Any) -> Any:
        return function(values) if type(values) in COLLECTIONS else _unusual(name, values)


_of_a_collection("all", all)
_of_a_collection("any", any)
_of_a_collection("list", list)
_of_a_collection("tuple", tuple)
_of_a_collection("enumerate", lambda values: list(enumerate(values)))
_of_a_collection("reversed", lambda values: list(reversed(values)))
USUAL.update({("bool", 1): bool, ("dict", 0): dict, ("list", 0): list, ("tuple", 0): tuple})


@_usual("len", 1)
def _len(value: Any) -> Any:
    if type(value) in COLLECTIONS:
        return len(value)
    if type(value) is str:
        return len(value if value.isascii() else to_bytes(value))
    return _unusual("len", value)


@_usual("type", 1)
def _type(value: Any) -> str:
    return value.starlark_type if isinstance(value, HostObject) else type_name(value)


@_usual("zip", 2, 3)
def _zip(*columns: Any) -> Any:
    is_usual = COLLECTIONS.issuperset(map(type, columns))
    return list(zip(*columns, strict=False)) if is_usual else _unusual("zip", *columns)


@_usual("dict", 1)
def _dict(entries: Any) -> Any:
    are_pairs = type(entries) in SEQUENCES and all(
        type(pair) in SEQUENCES and len(pair) == 2 and is_key(pair[0]) for pair in entries
    )
    return dict(entries) if are_pairs or type(entries) in DICTS else _unusual("dict", entries)


@_usual("int", 1)
def _int(value: Any) -> Any:
    is_decimal = type(value) is str and value.isascii() and value.isdigit() and len(value) < 100
    return int(value) if is_decimal or type(value) in (int, bool) else _unusual("int", value)


@_usual("hash", 1)
def _hash(text: Any) -> Any:
    """Go reads each stray byte as the replacement character."""
    if type(text) is not str:
        return _unusual("hash", text)
    value = 0
    for character in STRAY_BYTE.sub("\ufffd", text):
        value = (31 * value + ord(character)) & 0xFFFFFFFF
    return value - (value >> 31 << 32)


def _are_alike(values: Any) -> bool:
    """Whether Python orders them as starlark-go does."""
    return set(map(type, values)) in ({str}, {int}, {bool}, set())


def _sorted(values: Any) -> Any:
    return (
        sorted(values) if type(values) in COLLECTIONS and _are_alike(values) else _unusual("sorted", values)
    )


USUAL["sorted", 1] = _sorted


def _sorted_by(values: Any, function: Any) -> Any:
    items = (
        list(values)
        if type(values) in COLLECTIONS
        else ask_go("x", "return sorted(x, key = lambda _: 0)", values)
    )
    keys = [call(function, item) for item in items]
    if _are_alike(keys):
        order = sorted(range(len(keys)), key=keys.__getitem__)
    else:
        order = ask_go("keys", "return sorted(range(len(keys)), key = lambda i: keys[i])", keys)
    return [items[position] for position in order]


def _extreme(name: str, function: Callable[..., Any]) -> None:
    @_usual(name, 1, 2)
    def run(*args: Any) -> Any:
        values = args[0] if len(args) == 1 else args
        is_usual = type(values) in COLLECTIONS and values and _are_alike(values)
        return function(values) if is_usual else _unusual(name, *args)


_extreme("max", max)
_extreme("min", min)


def _has(owner: Any, name: str) -> bool:
    if type(owner) is Struct:
        return name in owner.members
    if isinstance(owner, HostObject):
        return name in owner.starlark_dir()
    return name in METHODS.get(type_name(owner), ())


@_usual("hasattr", 2)
def _hasattr(owner: Any, name: Any) -> Any:
    return (
        _has(owner, name)
        if type(name) is str and type(owner) is not Set
        else _unusual("hasattr", owner, name)
    )


@_usual("getattr", 2, 3)
def _getattr(owner: Any, name: Any, *default: Any) -> Any:
    if type(name) is not str or type(owner) is Set:
        return _unusual("getattr", owner, name, *default)
    if _has(owner, name) or (isinstance(owner, HostObject) and not default):
        return member(owner, name)
    return default[0] if default else _unusual("getattr", owner, name)


_NAMES = """abs all any bool dict dir enumerate fail float getattr hasattr hash int len list max min repr
    reversed sorted str tuple type zip"""
# `print` and `range` are compiled only where they are called, and `set` is not compiled.
VALUES = {name: CompiledBuiltin(name, functools.partial(builtin, name)) for name in _NAMES.split()}
