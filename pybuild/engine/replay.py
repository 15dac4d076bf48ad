"""Records what a computation read, so that another process can tell whether its result still holds.

A fact is a key of the engine with a named function and plain arguments, and a digest of its value: a file's
content, the result of a glob, a variable. Whatever such a key reads in its turn does not count.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pybuild.engine.memo import Engine, Key
from pybuild.errors import UserError

# The name of its function, its arguments, and its value or a digest of that.
Fact = tuple[str, Any, Any]


class Replay:
    def __init__(
        self,
        engine: Engine,
        functions: Mapping[str, Callable[..., Any]],
        essence: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        """`essence` gives the part of a value that counts."""
        self._engine = engine
        self._functions = functions
        self._names = {function: name for name, function in functions.items()}
        self._essence = essence

    def is_fact(self, key: Key) -> bool:
        return key[0] in self._names

    def facts(self, read: Iterable[tuple[Key, Any]]) -> list[Fact]:
        """Of keys and their values, as the engine lists them. JSON can hold the result."""
        return [
            (self._names[key[0]], key[1:], digest(self._essence(value)))
            for key, value in read
            if self.is_fact(key)
        ]

    def hold(self, facts: Iterable[Fact]) -> bool:
        """Asks in the order of reading, so it fetches nothing that the computation would not."""
        try:
            for name, arguments, known in facts:
                plain = [tuple(each) if type(each) is list else each for each in arguments]
                function = self._functions.get(name)
                if not function or digest(self._essence(self._engine.get(function, *plain))) != known:
                    return False
        except UserError:
            return False
        return True


def digest(value: Any) -> str | bool | None:
    """Equal for equal values, in any process."""
    if value is None or type(value) is bool:
        return value
    return hashlib.sha256(value if type(value) is bytes else _as_json(value).encode()).hexdigest()[:32]


def _plain(value: Any) -> object:
    if isinstance(value, frozenset):
        return sorted(value)
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, *(getattr(value, field.name) for field in dataclasses.fields(value))]
    return repr(value)


_as_json = json.JSONEncoder(default=_plain).encode
