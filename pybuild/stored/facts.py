"""What an analysis read, in terms that hold in any checkout.

A fact is a key of the engine whose arguments are plain data: the content of a file by its place in its
repository, the result of a glob, whether a file exists, what a repository's name stands for. Whatever
such a key reads in its turn, such as a folder's listing, does not count.
"""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pybuild.engine.memo import Engine, Key
from pybuild.errors import UserError
from pybuild.repositories.catalog import Repository
from pybuild.stored.codec import Unstorable

# The name of its function, its arguments, and its value or a digest of that.
Fact = list[Any]


class Facts:
    def __init__(self, engine: Engine, functions: Mapping[str, Callable[..., Any]], given: Key) -> None:
        """The key `given` is set from outside, and is the caller's to cover."""
        self._engine = engine
        self._functions = functions
        self._names = {function: name for name, function in functions.items()}
        self._given = given

    def read_by(self, key: Key) -> list[Fact]:
        """In the order of reading, so that checking them fetches nothing that analysis would not."""
        facts = []
        for (function, *arguments), value in self._engine.inputs_of(key, lambda key: key[0] in self._names):
            if isinstance(value, UserError):
                raise Unstorable(f"the error '{value}'")
            if function in self._names:
                facts.append([self._names[function], arguments, _summary(value)])
            # What reads the outside world, or is set from there, is never a generator.
            elif (function,) != self._given and not inspect.isgeneratorfunction(function):
                raise Unstorable(f"what {function.__qualname__} read")
        return facts

    def hold(self, facts: list[Fact]) -> bool:
        try:
            for name, arguments, summary in facts:
                plain = [tuple(each) if type(each) is list else each for each in arguments]
                if _summary(self._engine.get(self._functions[name], *plain)) != summary:
                    return False
        except UserError:
            return False
        return True


def _summary(value: Any) -> Any:
    if value is None or type(value) is bool:
        return value
    if isinstance(value, Repository):
        tool = value.installation
        value = (sorted(value.ignored), tool and (tool.name, tool.identity, tool.relocatable))
    return hashlib.sha256(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()[:32]
