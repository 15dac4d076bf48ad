"""What the prelude asks of Python. Each method of `Callbacks` is `host_<name>` in prelude.star."""

import itertools
import string
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pybuild.errors import Location, UserError
from pybuild.starlark import display, encoding, wire
from pybuild.starlark.host import (
    Builtin,
    Function,
    Held,
    HostObject,
    Slot,
    no_member,
    type_name,
)
from pybuild.starlark.signatures import call_checked
from pybuild.starlark.source import Source


@dataclass(slots=True, weakref_slot=True, eq=False)
class Module:
    """A .bzl file that has run."""

    source: Source
    slot: Slot
    # What its values refer to.
    alive: list[Any]

    def symbol(self, name: str) -> Held:
        return Held(self.slot, name)


@dataclass(slots=True)
class Evaluation:
    """One entry into Starlark."""

    arguments: Iterable[Any]
    source: Source | None = None
    alive: list[HostObject] = field(default_factory=list)
    # The line and column of the top-level call that is running.
    site: tuple[int, int] = (0, 0)
    returned: list[Any] = field(default_factory=list)
    init_depth: int = 0
    # The binding garbles an exception's text, so the exception itself waits here.
    error: BaseException | None = None

    @property
    def subject(self) -> str:
        """What is being run, for a message."""
        if self.source:
            return self.source.filename
        label = next((argument.label for argument in self.arguments if hasattr(argument, "label")), None)
        return f"the implementation of {label}" if label else "a Starlark function"


class Heap:
    """Hands out the slots of the prelude's heap, and finds the functions in it."""

    def __init__(self) -> None:
        self._free: list[int] = []
        self._fresh = itertools.count()
        self.modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()
        self.definers: dict[str, weakref.WeakSet[Module]] = {}

    def slot(self) -> Slot:
        return Slot(self._free.pop() if self._free else next(self._fresh), self._free)

    def add(self, module: Module) -> None:
        self.modules[module.slot.number] = module
        for name in module.source.parameters:
            self.definers.setdefault(name, weakref.WeakSet()).add(module)


class _BothTexts(string.Formatter):
    def convert_field(self, value: tuple[str, str], conversion: str | None) -> str:
        return value[conversion == "r"]


def _function_name(text: str) -> str:
    return text.removesuffix(">").rpartition(" ")[2]


def _member(target: HostObject, name: str) -> Any:
    if name in target.fields or name in target.methods:
        return getattr(target, name)
    try:
        return target.starlark_getattr(name)
    except AttributeError:
        owner = getattr(target, "name", None) if target.starlark_type == "struct" else None
        raise no_member(f"'{owner or target.starlark_type}'", name, target.starlark_dir()) from None


class Callbacks:
    def __init__(self, heap: Heap, report: Callable[[Location, str], None]) -> None:
        self._heap = heap
        self._report = report
        self.current = Evaluation(())

    def arguments(self) -> Any:
        return wire.encode(tuple(self.current.arguments), self.current.alive)

    def attr(self, handle: bytes, name: str) -> Any:
        return wire.encode(_member(wire.resolve(handle), name), self.current.alive)

    def attr_of_attr(self, handle: bytes, first: str, second: str) -> Any:
        """Whether the second member could be had here too, and the furthest member that could."""
        value = _member(wire.resolve(handle), first)
        done = isinstance(value, HostObject)
        return done, wire.encode(_member(value, second) if done else value, self.current.alive)

    def invoke(self, handle: bytes, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        target = wire.resolve(handle)
        function = _member(target, name) if name else target
        if type(function) is Builtin:
            name, function = function.name, function.function
        elif isinstance(function, HostObject):
            name, function = getattr(function, "name", name), function.starlark_call
        elif not callable(function):
            raise UserError(f"'{name}' is of type {type_name(function)} and cannot be called")
        decode = wire.decode
        kwargs = {key: value if type(value) is str else decode(value) for key, value in kwargs.items()}
        result = call_checked(name, function, [decode(value) for value in args], kwargs)
        return wire.encode(result, self.current.alive)

    def index(self, handle: bytes, key: Any) -> Any:
        return wire.encode(wire.resolve(handle).starlark_index(wire.decode(key)), self.current.alive)

    def contains(self, handle: bytes, key: Any) -> Any:
        return wire.resolve(handle).starlark_contains(wire.decode(key))

    def iterate(self, handle: bytes) -> Any:
        return wire.encode(wire.resolve(handle).starlark_iterate(), self.current.alive)

    def operate(self, operator: str, left: Any, right: Any) -> Any:
        left, right = wire.decode(left), wire.decode(right)
        owner = next((side for side in (left, right) if isinstance(side, HostObject)), HostObject())
        return wire.encode(owner.starlark_operate(operator, left, right), self.current.alive)

    def type(self, handle: bytes) -> Any:
        return wire.resolve(handle).starlark_type

    def dir(self, handle: bytes) -> Any:
        return sorted(wire.resolve(handle).starlark_dir())

    def hasattr(self, handle: bytes, name: str) -> bool:
        return name in wire.resolve(handle).starlark_dir()

    def repr(self, text: str) -> Any:
        return display.rewrite_repr(text)

    def holds_handles(self, text: str) -> bool:
        return display.rewrite_repr(text) != text

    def text(self, handle: bytes) -> Any:
        return wire.resolve(handle).starlark_str()

    def print_text(self, handle: bytes) -> Any:
        return wire.resolve(handle).starlark_print()

    def format(self, template: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        try:
            return _BothTexts().vformat(template, args, kwargs)
        except (LookupError, ValueError, AttributeError) as error:
            raise UserError(f"format: cannot fill in {error}") from None

    def encoder(self, name: str) -> Any:
        function = encoding.to_json if name == "to_json" else encoding.to_text_proto
        return wire.encode(function, self.current.alive)[2]

    def print(self, file: str, line: int, column: int, text: str) -> None:
        self._report(Location(file, line, column), text)

    def fail(self, text: str) -> None:
        raise UserError(text)

    def no_member(self, owner: str, name: str, members: tuple[str, ...]) -> None:
        raise no_member(f"'{owner}' value", name, members)

    def no_field(self, constructor: bytes, name: str, fields: tuple[str, ...]) -> None:
        raise no_member(f"'{wire.resolve(constructor).name}' value", name, fields)

    def check_fields(self, handle: bytes, names: tuple[str, ...]) -> Any:
        constructor = wire.resolve(handle)
        constructor.check_fields(names)
        return wire.encode(constructor.instance_type(), self.current.alive)

    def site(self, line: int, column: int) -> None:
        self.current.site = (line, column)

    def init_depth(self) -> int:
        return self.current.init_depth

    def enter_init(self) -> None:
        self.current.init_depth += 1

    def leave_init(self) -> None:
        self.current.init_depth -= 1

    def functions_named(self, text: str) -> Any:
        name = _function_name(text)
        modules = self._heap.definers.get(name, ())
        return tuple((m.slot.number, name, len(m.source.parameters[name])) for m in modules)

    def function(self, text: str, definition: tuple[int, str, int] | None) -> Any:
        name, source = _function_name(text), self.current.source
        if definition:
            module = self._heap.modules[definition[0]]
            function = Function(name, module.symbol(name), True, module.source.parameters[name])
        else:
            parameters = source.parameters.get(name) if source else None
            function = Function(name, Held(self._heap.slot(), 0), False, parameters)
        return wire.encode(function, self.current.alive)

    def keeper(self, result: Any) -> Any:
        if not (isinstance(result, bytes) and wire.resolve(result).keeps_functions):
            raise UserError("a function cannot be passed here")
        return result

    def store(self, handle: bytes) -> int | None:
        function: Function = wire.resolve(handle)
        if function.stored:
            return None
        function.stored = True
        return function.held.slot.number

    def export(self, handle: bytes, name: str) -> None:
        wire.resolve(handle).exported_as(name)

    def returned(self, values: tuple[tuple[bool, bytes | str], ...]) -> int | None:
        slot = self._heap.slot() if any(is_struct for is_struct, _ in values) else None
        for position, (is_struct, head) in enumerate(values):
            value = wire.decode(head)
            self.current.returned.append((value, Held(slot, position)) if slot and is_struct else value)
        return slot.number if slot else None
