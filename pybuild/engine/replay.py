"""Records what a computation read, to check it after the run and to replay it in another process.

A fact is a key of the engine with a named function and plain arguments, and a digest of its value: a file's
content, the result of a glob, a variable. Whatever such a key reads in its turn does not count.
"""

import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pybuild.engine.files import Files
from pybuild.engine.memo import Engine, Key
from pybuild.errors import UserError

# The name of its function, its arguments, and its value or a digest of that.
Fact = tuple[str, Any, Any]
# Those whose keys are facts, by name.
Functions = Mapping[str, Callable[..., Any]]


class Replay:
    def __init__(
        self,
        engine: Engine,
        functions: Functions,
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
                if self._engine.interrupted.is_set():
                    raise KeyboardInterrupt
                plain = [tuple(each) if type(each) is list else each for each in arguments]
                function = self._functions.get(name)
                if not function or digest(self._essence(self._engine.get(function, *plain))) != known:
                    return False
        except UserError:
            return False
        return True


def check_after(
    read: Iterable[tuple[Key, Any]], files: Files, started: int, own: str
) -> tuple[list[Key], list[str]]:
    """For a computation that also reads files behind the engine's back, as a program does.

    Gives the keys whose values have changed, and the paths that were written to, even if then put back.
    `started` is by `time.time_ns`. The folder `own` is left out, since what is fetched appears there.
    """
    changed, paths = [], set()
    on_the_way = functools.cache(_times_of_swap)
    for key, value in read:
        path = files.path_of(key)
        # The kernel's files are new at each look.
        if path and not os.path.realpath(path).startswith((f"{own}/", "/proc/", "/sys/")):
            if not _still_gives(key, value):
                changed.append(key)
            elif not any(started < time_ <= time.time_ns() for time_ in _times_of_change(path, on_the_way)):
                continue
            paths.add(path)
    return changed, sorted(paths)


def _still_gives(key: Key, value: Any) -> bool:
    try:
        return bool(key[0](*key[1:]) == value)
    except UserError:
        return False


def _times_of_change(path: str, on_the_way: Callable[[str], list[int]]) -> list[int]:
    """Where nothing is, a file that came and went has left its mark on the folder above."""
    try:
        own = [os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns]
    except OSError:
        return _times_of_change(os.path.dirname(os.path.abspath(path)), on_the_way)
    return own + on_the_way(os.path.dirname(path)) + on_the_way(os.path.dirname(os.path.realpath(path)))


def _times_of_swap(folder: str) -> list[int]:
    """When it, or a folder or a link above it, may have been put in its place."""
    times = []
    for step in (Path(folder), *Path(folder).parents):
        with contextlib.suppress(OSError):
            status = step.lstat()
            # A new entry moves both of a folder's times, and a rename of the folder only one.
            if stat.S_ISLNK(status.st_mode) or status.st_ctime_ns != status.st_mtime_ns:
                times.append(status.st_ctime_ns)
    return times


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
