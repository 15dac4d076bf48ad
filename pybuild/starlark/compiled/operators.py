"""Operators, subscripts and loops. A string is a sequence of UTF-8 bytes, as it is in starlark-go."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pybuild.errors import UserError
from pybuild.starlark.compiled.calls import for_host, from_host
from pybuild.starlark.compiled.running import ask_go, running
from pybuild.starlark.host import HostObject, type_name
from pybuild.starlark.strings import from_bytes, to_bytes
from pybuild.starlark.values import FrozenDict, FrozenList, Struct

LISTS = frozenset({list, FrozenList})
DICTS = frozenset({dict, FrozenDict})
SEQUENCES = LISTS | {tuple}
COLLECTIONS = SEQUENCES | DICTS
_BOUNDS = frozenset({int, type(None)})
# What an assignment takes apart. None stands for a name.
Pattern = tuple["Pattern | None", ...]
# The steps of loops between two looks at the clock.
_STEPS = 10_000


def whole(text: str) -> str:
    """With the bytes of each character, where they have met again, as that character."""
    return text if text.isascii() else from_bytes(to_bytes(text))


def _is_host(value: Any) -> bool:
    return isinstance(value, HostObject) and type(value) is not Struct


def binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("+", "|") and (_is_host(left) or _is_host(right)):
        owner = left if _is_host(left) else right
        return owner.starlark_operate(symbol, for_host(left), for_host(right))
    return ask_go("a, b", f"return a {symbol} b", left, right)


def add(left: Any, right: Any) -> Any:
    kind = type(left)
    if kind is list or kind is FrozenList:
        if type(right) in LISTS:
            return left + right
    elif kind is type(right):
        if kind is str:
            return left + right if right.isascii() else whole(left + right)
        if kind is int or kind is tuple:
            return left + right
    return binary("+", left, right)


def union(left: Any, right: Any) -> Any:
    if (type(left) in DICTS and type(right) in DICTS) or (type(left) is int and type(right) is int):
        return left | right
    return binary("|", left, right)


def multiply(left: Any, right: Any) -> Any:
    is_usual = type(right) is int and (type(left) in (int, str) or type(left) in SEQUENCES)
    return (
        left * right if is_usual and (type(left) is int or abs(right) < _STEPS) else binary("*", left, right)
    )


def of_numbers(symbol: str, function: Callable[[int, int], Any]) -> Callable[[Any, Any], Any]:
    def operate(left: Any, right: Any) -> Any:
        is_usual = type(left) is int and type(right) is int and (symbol in "-&" or 0 < right < 512)
        return function(left, right) if is_usual else binary(symbol, left, right)

    return operate


def ordering(symbol: str, function: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def compare(left: Any, right: Any) -> Any:
        is_usual = type(left) is type(right) and type(left) in (int, str)
        return function(left, right) if is_usual else binary(symbol, left, right)

    return compare


def unary(symbol: str, operand: Any) -> Any:
    return -operand if symbol == "-" and type(operand) is int else ask_go("x", f"return {symbol}x", operand)


def equal(left: Any, right: Any) -> bool:
    """True is not 1."""
    return bool(left == right) and (type(left) is bool) is (type(right) is bool)


def add_in_place(left: Any, right: Any) -> Any:
    if type(left) is list and type(right) in SEQUENCES:
        left += right
        return left
    return _in_place("+", left, right) if type(left) in LISTS else add(left, right)


def union_in_place(left: Any, right: Any) -> Any:
    if type(left) is dict and type(right) in DICTS:
        left |= right
        return left
    return _in_place("|", left, right) if type(left) in DICTS else union(left, right)


def _in_place(symbol: str, left: Any, right: Any) -> Any:
    if _is_host(right):
        return binary(symbol, left, right)
    changed = ask_go("a, b", f"a {symbol}= b\n  return a", left, right)
    replace_content(left, changed)
    return left


def replace_content(container: Any, copy: Any) -> None:
    """Brings back what starlark-go has done to its copy."""
    if type(container) is list and container != copy:
        container[:] = copy
    elif type(container) is dict and container != copy:
        container.clear()
        container.update(copy)


def contains(key: Any, container: Any) -> Any:
    kind = type(container)
    if kind in COLLECTIONS:
        if type(key) is str or key is None or _is_host(key):
            return key in container
        if kind in SEQUENCES:
            return key in container and any(equal(key, item) for item in container)
        if is_key(key):
            return key in container
    elif kind is str and type(key) is str:
        return key in container if key.isascii() else to_bytes(key) in to_bytes(container)
    elif kind is not Struct and isinstance(container, HostObject):
        return container.starlark_contains(for_host(key))
    return ask_go("a, b", "return a in b", key, container)


def is_key(value: Any) -> bool:
    """Whether a dict of Python's treats it as one of starlark-go's does. Python takes True for 1."""
    try:
        hash(value)
    except TypeError:
        return False
    return type(value) is not bool


def as_key(value: Any) -> Any:
    if type(value) is not str and not is_key(value):
        ask_go("key", "return {key: 0}", value)
    return value


def new_dict(*items: Any) -> Any:
    """Takes each key before its value."""
    keys = list(map(as_key, items[::2]))
    made = dict(zip(keys, items[1::2], strict=True))
    if len(made) < len(keys):
        ask_go("keys", "return {" + ", ".join(f"keys[{i}]: 0" for i in range(len(keys))) + "}", keys)
    return made


def index(container: Any, key: Any) -> Any:
    kind = type(container)
    try:
        if kind in DICTS or (kind in SEQUENCES and type(key) is int):
            return container[key]
        if kind is str and type(key) is int:
            return container[key] if container.isascii() else from_bytes(bytes([to_bytes(container)[key]]))
    except (LookupError, TypeError):
        pass
    if _is_host(container):
        return from_host(container.starlark_index(for_host(key)))
    return ask_go("x, key", "return x[key]", container, key)


def part(sequence: Any, start: Any, end: Any, step: Any) -> Any:
    if _BOUNDS.issuperset((type(start), type(end), type(step))) and step in (None, 1, -1):
        if type(sequence) in SEQUENCES or (type(sequence) is str and sequence.isascii()):
            return sequence[start:end:step]
        if type(sequence) is str:
            return from_bytes(to_bytes(sequence)[start:end:step])
    return ask_go("x, start, end, step", "return x[start:end:step]", sequence, start, end, step)


def set_item(value: Any, container: Any, key: Any) -> None:
    is_position = type(container) is list and type(key) is int and -len(container) <= key < len(container)
    if is_position or (type(container) is dict and (type(key) is str or is_key(key))):
        container[key] = value
    else:
        ask_go("x, key", "x[key] = 0", container, key)
        container[key] = value


def item(container: Any, key: Any) -> tuple[Any, Any, Any]:
    return container, key, index(container, key)


def update_item(found: tuple[Any, Any, Any], operation: Callable[[Any, Any], Any], operand: Any) -> None:
    container, key, value = found
    set_item(operation(value, operand), container, key)


def starred(value: Any) -> Any:
    return value if type(value) in COLLECTIONS else ask_go("x", "return (lambda *args: args)(*x)", value)


def items_of(value: Any) -> Any:
    """What a loop runs over."""
    if type(value) not in COLLECTIONS:
        if _is_host(value):
            return from_host(value.starlark_iterate())
        return ask_go("x", "return [item for item in x]", value)
    if value:
        evaluation = running.get().evaluation
        evaluation.steps += len(value)
        if evaluation.steps > _STEPS:
            evaluation.check_time()
    return value


def unchanged(container: Any) -> Iterable[Any]:
    """For a `for` statement, whose body must leave what it runs over alone."""
    return _unchanged(container) if container and type(container) in (list, dict) else container


def _unchanged(container: Any) -> Iterator[Any]:
    length = len(container)
    for item in container:
        yield item
        if len(container) != length:
            raise UserError(f"cannot change a {type_name(container)} during iteration")


def numbers(*bounds: Any) -> Iterator[int]:
    """`range`, which is compiled only where a loop runs over it."""
    if not ({int}.issuperset(map(type, bounds)) and 1 <= len(bounds) <= 3 and bounds[2:] != (0,)):
        ask_go("bounds", "range(*bounds)", bounds)
    return _timed(range(*bounds))


def _timed(values: range) -> Iterator[int]:
    evaluation = running.get().evaluation
    for value in values:
        evaluation.steps += 1
        if evaluation.steps > _STEPS:
            evaluation.check_time()
        yield value


def unpacked(value: Any, pattern: Pattern) -> Any:
    if type(value) not in COLLECTIONS or len(value) != len(pattern):
        names = "".join(f"x{position}, " for position in range(len(pattern)))
        value = ask_go("x", f"[{names}] = x\n  return [{names}]", value)
    if not any(pattern):
        return value
    return [unpacked(item, inner) if inner else item for item, inner in zip(value, pattern, strict=True)]


def rows(values: Iterable[Any], pattern: Pattern) -> Iterator[Any]:
    count = None if any(pattern) else len(pattern)
    for row in values:
        yield row if type(row) is tuple and len(row) == count else unpacked(row, pattern)


BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "Add": add,
    "BitOr": union,
    "Mult": multiply,
    "Sub": of_numbers("-", operator.sub),
    "BitAnd": of_numbers("&", operator.and_),
    "BitXor": of_numbers("^", operator.xor),
    "FloorDiv": of_numbers("//", operator.floordiv),
    "LShift": of_numbers("<<", operator.lshift),
    "RShift": of_numbers(">>", operator.rshift),
    "Div": lambda left, right: binary("/", left, right),
    "Lt": ordering("<", operator.lt),
    "LtE": ordering("<=", operator.le),
    "Gt": ordering(">", operator.gt),
    "GtE": ordering(">=", operator.ge),
}
