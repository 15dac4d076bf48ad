"""How values cross between Python and Starlark.

A host object crosses as a `bytes` handle, a type that Bazel's dialect lacks. Whatever else is not plain
data crosses as a tagged tuple, `(TAG, kind, head, payload)`. prelude.star is the other end.
"""

import itertools
import weakref
from typing import Any

from pybuild.errors import UserError
from pybuild.starlark.host import Builtin, Held, HostObject, Struct

TAG = b"#"
STRUCT, KEEPER, LIST, FLATTENED, HELD, BUILTIN = range(6)
_SCALARS = frozenset({str, int, bool, float, type(None)})


class _Reference(weakref.ref[HostObject]):
    """Cheaper to make than weakref.KeyedRef."""

    __slots__ = ("handle",)
    handle: bytes


_objects: dict[bytes, _Reference] = {}
_serial = itertools.count()


def _forget(reference: _Reference) -> None:
    _objects.pop(reference.handle, None)


def register(value: HostObject, handle: bytes) -> bytes:
    value.handle = handle
    reference = _objects[handle] = _Reference(value, _forget)
    reference.handle = handle
    return handle


def resolve(handle: bytes) -> Any:
    reference = _objects.get(handle)
    if reference is None:
        raise UserError("this value belongs to a rule whose implementation has already returned")
    return reference()


def encode(value: Any, alive: list[HostObject]) -> Any:
    """Starlark holds only handles, so the objects behind them are added to `alive`."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is list:
        return [item if type(item) is str else encode(item, alive) for item in value]
    if isinstance(value, HostObject):
        alive.append(value)
        handle: bytes | None = getattr(value, "handle", None)
        if handle is None:
            handle = register(value, f"{value.handle_prefix()}\x01{next(_serial)}".encode(errors="replace"))
        return (TAG, BUILTIN, handle, None) if kind is Builtin else handle
    if kind is dict:
        return {encode(key, alive): encode(item, alive) for key, item in value.items()}
    if kind is Held:
        return (TAG, HELD, value.slot.number, value.key)
    if kind is Struct:
        return (TAG, STRUCT, encode(value.constructor, alive), encode(value.items, alive))
    if isinstance(value, tuple):
        return tuple([encode(item, alive) for item in value])
    return encode(Builtin(value.__name__, value), alive)


def decode(value: Any) -> Any:
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is bytes:
        return resolve(value)
    if kind is dict:
        return {decode(key): decode(item) for key, item in value.items()}
    if kind is not tuple:
        return [decode(item) for item in value]
    if len(value) != 4 or value[0] != TAG:
        return tuple([decode(item) for item in value])
    _, tag, head, payload = value
    if tag == LIST:
        return [item if type(item) is str else decode(item) for item in payload]
    if tag == STRUCT:
        return Struct(resolve(head), decode(payload))
    return decode(_unflatten(payload)) if tag == FLATTENED else resolve(head)


def _unflatten(tokens: tuple[tuple[str, Any], ...]) -> Any:
    """Rebuilds a value from its nodes, each listed before its children, last child first."""
    stack: list[Any] = []
    for kind, detail in reversed(tokens):
        if kind == "leaf":
            stack.append(detail)
            continue
        children = stack[len(stack) - detail :]
        del stack[len(stack) - detail :]
        stack.append(dict(children) if kind == "dict" else tuple(children) if kind == "tuple" else children)
    return stack[0]
