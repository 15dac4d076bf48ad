"""One table of keyed computations, each of which records what it read.

A key is `(function, *arguments)`. A function that is a generator asks for another value by yielding
its key, so a chain of any length needs no Python recursion. A value that is recomputed to an equal one
does not disturb its readers.
"""

import contextlib
import functools
import threading
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from enum import Enum
from types import GeneratorType
from typing import Any, NoReturn, TypeVar, cast

from pybuild.engine.readers import Readers, with_reader, without_reader
from pybuild.errors import UserError, WorkAhead

Key = tuple[Any, ...]
T = TypeVar("T")
Computation = Generator[Key, Any, T]
_Method = TypeVar("_Method", bound=Callable[..., Any])


class _State(Enum):
    CLEAN = "clean"
    SUSPECT = "something that it read may have changed"
    STALE = "must be recomputed"
    RUNNING = "running"


_CLEAN, _SUSPECT, _STALE, _RUNNING = _State


class Cycle(UserError):
    """A computation needs its own value. `keys` starts and ends with it."""

    def __init__(self, keys: list[Key]) -> None:
        super().__init__("cycle")
        self.keys = keys


class _StartOver(BaseException):
    """Abandons all that is running, since any of it may have used the old values of these keys."""

    def __init__(self, outdated: Collection[Key]) -> None:
        self.outdated = outdated


class _Node:
    __slots__ = ("changed_at", "error", "key", "read", "readers", "state", "value", "verified_at")

    def __init__(self, key: Key) -> None:
        self.key = key
        self.value: Any = None
        self.error: UserError | None = None
        self.state = _STALE
        # A list while the node runs, and then a tuple, which is smaller.
        self.read: Sequence[_Node] = ()
        self.readers: Readers[_Node] = ()
        self.changed_at = self.verified_at = -1


class Engine:
    def __init__(self, interrupted: threading.Event) -> None:
        self.interrupted = interrupted
        self._nodes: dict[Key, _Node] = {}
        self._functions: dict[Any, Any] = {}
        self._running: list[_Node] = []
        self._fleeting: list[_Node] = []
        self._fresh_starts: Counter[Key] = Counter()
        self.revision = 0
        # Whether to raise WorkAhead rather than compute anything.
        self.is_frozen = False

    def get(self, *key: Any) -> Any:
        """The value of a key. Inside a computation this counts as reading it."""
        node = self._node(key)
        if node.state is _RUNNING:
            raise self._cycle(node)
        if node.state is not _CLEAN:
            is_nested = self._running and self._running[-1].key
            (self._evaluate if is_nested else self._evaluate_outermost)(node)
        if self._running:
            _link(self._running[-1], node)
        if node.error:
            raise node.error.with_traceback(None)
        return node.value

    def set(self, key: Key, value: Any) -> None:
        """Gives a key its value from outside."""
        node = self._node(key)
        if node.state is not _CLEAN or node.error or node.value != value:
            self._invalidate(node)
            node.value, node.error, node.state, node.changed_at = value, None, _CLEAN, self.revision

    def reread(self, key: Key) -> None:
        """Recomputes a key that reads only the outside world, if it has been computed."""
        if key in self._nodes:
            try:
                self.set(key, key[0](*key[1:]))
            except UserError:
                self._invalidate(self._nodes[key])

    def forget(self, key: Key) -> None:
        """It is computed again when it is next needed."""
        self._invalidate(self._node(key))

    def reached_from(self, changed: Callable[[Key, Any], bool]) -> Collection[Key]:
        """The keys that `changed` picks by key and value, and all that read them, however indirectly."""
        pending = [node for node in self._nodes.values() if changed(node.key, node.value)]
        reached = {node.key for node in pending}
        for node in pending:
            for reader in node.readers:
                if reader.key not in reached:
                    reached.add(reader.key)
                    pending.append(reader)
        return reached

    @contextlib.contextmanager
    def aside(self) -> Iterator[_Node]:
        """What the block reads does not count as read, so it must have no part in any value."""
        block = _Node(self._running[-1].key if self._running else ())
        block.read = []
        self._running.append(block)
        try:
            yield block
        finally:
            self._running.pop()
            for source in block.read:
                source.readers = without_reader(source.readers, block)

    @contextlib.contextmanager
    def recording(self, is_input: Callable[[Key], bool]) -> Iterator[list[tuple[Key, Any]]]:
        """Inside a computation, collects what the block rests on, as `inputs_of` lists it."""
        reader = self._running[-1]
        inputs: list[tuple[Key, Any]] = []
        with self.aside() as block:
            try:
                yield inputs
            finally:
                for source in block.read:
                    _link(reader, source)
        inputs += _inputs(block, is_input)

    def is_current(self, key: Key, value: Any) -> bool:
        """Whether the key is known to have this very value. Nothing is computed."""
        node = self._nodes.get(key)
        return node is not None and node.state is _CLEAN and node.value is value

    def inputs_of(self, key: Key, is_input: Callable[[Key], bool]) -> Iterator[tuple[Key, Any]]:
        """What a key's value rests on, in order: the keys that `is_input` picks, and those that read nothing.

        Each comes with its value, or its error.
        """
        return _inputs(self._nodes[key], is_input)

    def fresh_starts(self) -> int:
        """How often the running computation has called `start_over`."""
        return self._fresh_starts[self._running[-1].key]

    def start_over(self, outdated: Collection[Key]) -> NoReturn:
        """Rereads these keys, and starts the running computation again, with all that wait for it."""
        self._fresh_starts[self._running[-1].key] += 1
        raise _StartOver(outdated)

    def keep_briefly(self) -> None:
        """The running computation's value lasts only as long as a failure would."""
        self._fleeting.append(self._nodes[self._running[-1].key])

    def retry_failures(self) -> None:
        """Failures may pass, as a download's does, so none is kept from one command to the next."""
        for node in self._fleeting:
            self._invalidate(node)
        self._fleeting.clear()

    def _node(self, key: Key) -> _Node:
        node = self._nodes.get(key)
        if node is None:
            # Each mention of a method makes a new object, so the keys share the first.
            key = (self._functions.setdefault(key[0], key[0]), *key[1:])
            node = self._nodes[key] = _Node(key)
        return node

    def _invalidate(self, node: _Node) -> None:
        self.revision += 1
        node.state = _STALE
        pending = [node]
        for changed in pending:
            for reader in changed.readers:
                if reader.state is _CLEAN:
                    reader.state = _SUSPECT
                    pending.append(reader)

    def _cycle(self, node: _Node) -> Cycle:
        return Cycle([member.key for member in self._running[self._running.index(node) :]] + [node.key])

    def _evaluate_outermost(self, root: _Node) -> None:
        self._fresh_starts.clear()
        while root.state is not _CLEAN:
            try:
                self._evaluate(root)
            except _StartOver as start:
                for key in start.outdated:
                    self.reread(key)

    def _evaluate(self, root: _Node) -> None:
        running = self._running
        depth = len(running)
        steps = [self._refresh(root)]
        running.append(root)
        try:
            while steps:
                needed = next(steps[-1], None)
                if needed is None:
                    steps.pop()
                    running.pop()
                elif self.interrupted.is_set():
                    raise KeyboardInterrupt
                else:
                    steps.append(self._refresh(needed))
                    running.append(needed)
        finally:
            for abandoned in running[depth:]:
                abandoned.state = _STALE
            del running[depth:]

    def _refresh(self, node: _Node) -> Iterator[_Node]:
        """Makes a node clean, yielding each node that must be clean first."""
        suspect, node.state = node.state is _SUSPECT, _RUNNING
        if suspect:
            # In the order of reading, since an early change may make a later read meaningless.
            for source in node.read:
                if source.state is _SUSPECT or source.state is _STALE:
                    yield source
                if source.state is _RUNNING or source.changed_at > node.verified_at:
                    break
            else:
                node.state, node.verified_at = _CLEAN, self.revision
                return

        if self.is_frozen:
            raise WorkAhead
        for source in node.read:
            source.readers = without_reader(source.readers, node)
        node.read = []
        try:
            value = node.key[0](*node.key[1:])
            if type(value) is GeneratorType:
                value = yield from self._drive(node, value)
        except UserError as error:
            node.value, node.error, node.changed_at = None, error, self.revision
            self._fleeting.append(node)
        else:
            if node.changed_at < 0 or node.error or node.value != value:
                node.changed_at = self.revision
            node.value, node.error = value, None
        node.read, node.state, node.verified_at = tuple(node.read), _CLEAN, self.revision

    def _drive(self, node: _Node, computation: Computation[Any]) -> Generator[_Node, None, Any]:
        try:
            key = next(computation)
            while True:
                source = self._node(key)
                if source.state is _RUNNING:
                    key = computation.throw(self._cycle(source))
                    continue
                if source.state is not _CLEAN:
                    yield source
                _link(node, source)
                error = source.error
                key = (
                    computation.throw(error.with_traceback(None)) if error else computation.send(source.value)
                )
        except StopIteration as finished:
            return finished.value


def memoized(method: _Method) -> _Method:
    """Makes a method's results values of the engine that its object has as `_engine`."""

    def bound(self: Any) -> Any:
        return functools.partial(self._engine.get, method.__get__(self))

    return cast(_Method, functools.cached_property(bound))


def function_of(method: Any) -> Any:
    """The function in the engine's keys, for a memoized method of some object."""
    return method.args[0]


def _inputs(reader: _Node, is_input: Callable[[Key], bool]) -> Iterator[tuple[Key, Any]]:
    seen: set[_Node] = set()
    pending = list(reversed(reader.read))
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if not node.read or is_input(node.key):
                yield node.key, node.error or node.value
            else:
                pending += reversed(node.read)


def _link(reader: _Node, source: _Node) -> None:
    if reader not in source.readers:
        source.readers = with_reader(source.readers, reader) if source.readers else (reader,)
        reader.read.append(source)  # type: ignore[attr-defined]
