"""The methods of strings, lists and dicts."""

import functools
import re
from collections.abc import Callable
from typing import Any

from pybuild.errors import UserError
from pybuild.starlark.compiled.calls import call, call_method, field
from pybuild.starlark.compiled.operators import (
    DICTS,
    LISTS,
    SEQUENCES,
    is_key,
    replace_content,
    whole,
)
from pybuild.starlark.compiled.running import ask_go
from pybuild.starlark.compiled.text import formatted
from pybuild.starlark.desugar import METHODS
from pybuild.starlark.host import CompiledBuiltin, HostObject, Namespace, no_member, type_name
from pybuild.starlark.stack import NoMethod
from pybuild.starlark.strings import STRAY_BYTE, from_bytes, to_bytes
from pybuild.starlark.values import Set, Struct

# By name and number of arguments. Each takes any value, and leaves what is unusual to `_unusual`.
USUAL: dict[tuple[str, int], Callable[..., Any]] = {}
# Python takes four more characters of ASCII for blanks than Go does.
_AGREED = re.compile(r"[\x00-\x1b\x20-\x7f]*")


def method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(owner, HostObject):
        if name in owner.methods:
            return call_method(owner, name, args, kwargs)
        try:
            callee = field(owner, name)
        except UserError as error:
            # starlark-go looks for a host object's method only as it calls it.
            raise NoMethod(error) if isinstance(owner, (Struct, Namespace)) else error from None
        return call(callee, *args, **kwargs)
    if name == "format" and type(owner) is str:
        return formatted(owner, args, kwargs)
    if not kwargs and (usual := USUAL.get((name, len(args)))):
        return usual(owner, *args)
    return _unusual(owner, name, *args, **kwargs)


def member(owner: Any, name: str) -> Any:
    """`owner.name`, where that may be a method."""
    if isinstance(owner, HostObject):
        is_method = name in owner.methods
    else:
        is_method = type(owner) is Set or name in METHODS.get(type_name(owner), ())
    return CompiledBuiltin(name, functools.partial(method, owner, name)) if is_method else field(owner, name)


def _unusual(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(owner, HostObject):
        return method(owner, name, *args, **kwargs)
    kind = type_name(owner)
    if name not in METHODS.get(kind, ()) and type(owner) is not Set:
        raise NoMethod(no_member(f"'{kind}' value", name, METHODS.get(kind, ())))
    result, changed = ask_go("x, args, kwargs", f"return x.{name}(*args, **kwargs), x", owner, args, kwargs)
    replace_content(owner, changed)
    return result


def _usual(name: str, *counts: int) -> Callable[[Callable[..., Any]], None]:
    return lambda function: USUAL.update({(name, count): function for count in counts})


def _of_a_pattern(name: str) -> None:
    """Characters and bytes give the same answer, if the pattern is not empty."""
    native = getattr(str, name)

    @_usual(name, 1)
    def run(text: Any, pattern: Any) -> Any:
        if type(text) is str and type(pattern) is str and pattern:
            return native(text, pattern)
        return _unusual(text, name, pattern)


def _of_affixes(name: str) -> None:
    native = getattr(str, name)

    @_usual(name, 1)
    def run(text: Any, affixes: Any) -> Any:
        if type(text) is str:
            try:
                return native(text, affixes)
            except TypeError:
                pass
        return _unusual(text, name, affixes)


def _of_ascii(name: str) -> None:
    native = getattr(str, name)

    @_usual(name, 0)
    def run(text: Any) -> Any:
        # A part of a character, as `elems` gives, cannot be passed to starlark-go.
        is_usual = type(text) is str and (_AGREED.fullmatch(text) or STRAY_BYTE.fullmatch(text))
        return native(text) if is_usual else _unusual(text, name)


for _name in ("count", "lstrip", "partition", "rpartition", "rsplit", "rstrip", "split", "strip"):
    _of_a_pattern(_name)
for _name in ("endswith", "removeprefix", "removesuffix", "startswith"):
    _of_affixes(_name)
for _name in (
    "isalnum",
    "isalpha",
    "isdigit",
    "isspace",
    "lower",
    "lstrip",
    "rstrip",
    "split",
    "strip",
    "upper",
):
    _of_ascii(_name)


@_usual("split", 2)
def _split(text: Any, separator: Any, most: Any) -> Any:
    if (
        type(text) is str
        and type(separator) is str
        and separator
        and type(most) is int
        and abs(most) < 1 << 31
    ):
        return text.split(separator, most)
    return _unusual(text, "split", separator, most)


@_usual("replace", 2)
def _replace(text: Any, old: Any, new: Any) -> Any:
    if type(text) is str and type(old) is str and type(new) is str and old:
        return text.replace(old, new)
    return _unusual(text, "replace", old, new)


@_usual("join", 1)
def _join(separator: Any, parts: Any) -> Any:
    if type(separator) is str and (type(parts) in SEQUENCES or type(parts) in DICTS):
        try:
            return whole(separator.join(parts))
        except TypeError:
            pass
    return _unusual(separator, "join", parts)


@_usual("elems", 0)
def _elems(text: Any) -> Any:
    if type(text) is not str:
        return _unusual(text, "elems")
    return list(text) if text.isascii() else [from_bytes(bytes([byte])) for byte in to_bytes(text)]


@_usual("append", 1)
def _append(items: Any, item: Any) -> Any:
    return items.append(item) if type(items) is list else _unusual(items, "append", item)


@_usual("extend", 1)
def _extend(items: Any, more: Any) -> Any:
    is_usual = type(items) is list and type(more) in SEQUENCES
    return items.extend(more) if is_usual else _unusual(items, "extend", more)


@_usual("insert", 2)
def _insert(items: Any, position: Any, item: Any) -> Any:
    is_usual = type(items) is list and type(position) is int and abs(position) < 1 << 31
    return items.insert(position, item) if is_usual else _unusual(items, "insert", position, item)


@_usual("index", 1)
def _index(items: Any, item: Any) -> Any:
    is_usual = type(items) in LISTS and type(item) is str and item in items
    return items.index(item) if is_usual else _unusual(items, "index", item)


@_usual("pop", 0, 1, 2)
def _pop(container: Any, *args: Any) -> Any:
    if type(container) is dict and args and is_key(args[0]) and (len(args) == 2 or args[0] in container):
        return container.pop(*args)
    if type(container) is list and container and (not args or (args == (0,) and type(args[0]) is int)):
        return container.pop(*args)
    return _unusual(container, "pop", *args)


@_usual("get", 1, 2)
def _get(entries: Any, key: Any, *default: Any) -> Any:
    if type(entries) in DICTS and (type(key) is str or is_key(key)):
        return entries.get(key, *default)
    return _unusual(entries, "get", key, *default)


@_usual("setdefault", 1, 2)
def _setdefault(entries: Any, key: Any, *default: Any) -> Any:
    is_usual = type(entries) is dict and is_key(key)
    return entries.setdefault(key, *default) if is_usual else _unusual(entries, "setdefault", key, *default)


@_usual("update", 1)
def _update(entries: Any, more: Any) -> Any:
    is_usual = type(entries) is dict and type(more) in DICTS
    return entries.update(more) if is_usual else _unusual(entries, "update", more)


def _of_a_dict(name: str) -> None:
    native = getattr(dict, name)

    @_usual(name, 0)
    def run(entries: Any) -> Any:
        return list(native(entries)) if type(entries) in DICTS else _unusual(entries, name)


for _name in ("items", "keys", "values"):
    _of_a_dict(_name)
