"""What the prelude asks of Python. Each method of `Callbacks` is `host_<name>` in prelude/."""

import functools
import itertools
import string
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pybuild.errors import Location, UserError, did_you_mean
from pybuild.starlark import encoding, wire
from pybuild.starlark.desugar import METHODS
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.evaluation import Evaluation, Finished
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


class Heap:
    """Hands out the slots of the prelude's heap, and finds the functions in it."""

    def __init__(self) -> None:
        self._free: list[int] = []
        self._fresh = itertools.count()
        self.modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()
        self.definers: dict[str, weakref.WeakSet[Module]] = {}

    def slot(self) -> Slot:
        return Slot(self._free.pop() if self._free else next(self._fresh), self._free)

    def owns(self, slot: Slot) -> bool:
        return slot.free is self._free

    def add(self, module: Module) -> None:
        self.modules[module.slot.number] = module
        for name in module.source.parameters:
            self.definers.setdefault(name, weakref.WeakSet()).add(module)


# How deep macros, subrules and the `init` functions of providers may call each other.
MAX_DEPTH = 24


@functools.cache
def _refuser(type_name: str) -> HostObject:
    refuser: HostObject = type("Refuser", (HostObject,), {"starlark_type": type_name})()
    return refuser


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
    def __init__(self, heap: Heap, report: Callable[[Location, str], None], idle: Evaluation) -> None:
        self._heap = heap
        self._report = report
        self._serials = itertools.count()
        self.current = idle

    def arguments(self) -> Any:
        return self.current.encoder.encode(tuple(self.current.arguments))

    def attr(self, handle: bytes, name: str) -> Any:
        return self.current.encoder.encode(_member(wire.resolve(handle), name))

    def invoke(self, handle: bytes, name: str, text: str, substitutes: tuple[Any, ...] = ()) -> Any:
        target = wire.resolve(handle)
        function = _member(target, name) if name else target
        if type(function) is Builtin:
            name, function = function.name, function.function
        elif isinstance(function, HostObject):
            name, function = getattr(function, "name", name), function.starlark_call
        elif not callable(function):
            raise UserError(f"'{name}' is of type {type_name(function)} and cannot be called")
        args, *kwargs = wire.decode(text, substitutes, nul=name in target.takes_nul)
        if target.is_slow:
            with self.current.uncounted():
                result = call_checked(name, function, args, kwargs[0] if kwargs else {})
        else:
            result = call_checked(name, function, args, kwargs[0] if kwargs else {})
        return None if result is None else self.current.encoder.encode(result)

    def index(self, handle: bytes, *key: Any) -> Any:
        return self.current.encoder.encode(wire.resolve(handle).starlark_index(wire.decode(*key)))

    def contains(self, handle: bytes, *key: Any) -> Any:
        return wire.resolve(handle).starlark_contains(wire.decode(*key))

    def iterate(self, handle: bytes) -> Any:
        return self.current.encoder.encode(wire.resolve(handle).starlark_iterate())

    def operate(self, operator: str, *operands: Any) -> Any:
        left, right = wire.decode(*operands)
        owner = next(side for side in (left, right) if isinstance(side, HostObject))
        return self.current.encoder.encode(owner.starlark_operate(operator, left, right))

    def refuser(self, type_name: str) -> bytes:
        return wire.handle_of(_refuser(type_name))

    def serial(self) -> int:
        return next(self._serials)

    def type(self, handle: bytes) -> Any:
        return wire.resolve(handle).starlark_type

    def dir(self, handle: bytes) -> Any:
        return sorted(wire.resolve(handle).starlark_dir())

    def hasattr(self, handle: bytes, name: str) -> bool:
        return name in wire.resolve(handle).starlark_dir()

    def repr(self, text: str, substitutes: tuple[Any, ...] = ()) -> str:
        return starlark_repr(wire.decode(text, substitutes, for_display=True))

    def text(self, handle: bytes) -> Any:
        return wire.resolve(handle).starlark_str()

    def print_text(self, handle: bytes) -> Any:
        return wire.resolve(handle).starlark_print()

    def format(self, text: str) -> str:
        try:
            return _BothTexts().vformat(*wire.decode(text))
        except (LookupError, ValueError, AttributeError) as error:
            raise UserError(f"format: cannot fill in {error}") from None

    def encoder(self, name: str) -> Any:
        function = encoding.to_json if name == "to_json" else encoding.to_text_proto
        return self.current.encoder.encode(function)[2]

    def print(self, file: str, line: int, column: int, text: str) -> None:
        self._report(Location(file, line, column), text)

    def fail(self, text: str) -> None:
        raise UserError(text)

    def no_member(self, owner: str, name: str, members: tuple[str, ...] | None = None) -> None:
        raise no_member(f"'{owner}' value", name, members or METHODS.get(owner, ()))

    def no_field(self, constructor: bytes, name: str, fields: tuple[str, ...]) -> None:
        raise no_member(f"'{wire.resolve(constructor).name}' value", name, fields)

    def constructor(self, handle: bytes) -> Any:
        """The constructor that its structs name, and the fields that they may have."""
        constructor = wire.resolve(handle)
        return self.current.encoder.encode((constructor.instance_type(), constructor.allowed_fields()))

    def check_fields(self, handle: bytes, names: Iterable[str]) -> None:
        constructor = wire.resolve(handle)
        allowed = constructor.allowed_fields()
        for name in names if allowed is not None else ():
            if name not in allowed:
                hint = did_you_mean(name, allowed) or f"it has: {', '.join(allowed)}"
                raise UserError(
                    f"provider {constructor.instance_type().name} has no field '{name}'", hint=hint
                )

    def site(self, line: int, column: int) -> None:
        self.current.site = (line, column)

    def depth(self) -> int:
        if self.current.depth == MAX_DEPTH:
            raise UserError(f"macros, subrules or init functions call each other more than {MAX_DEPTH} deep")
        return self.current.depth

    def enter_init(self) -> None:
        self.current.depth += 1

    def leave_init(self, handle: bytes, names: str) -> None:
        self.current.depth -= 1
        self.check_fields(handle, names.split("\x01") if names else ())

    def enter(self, handle: bytes, *arguments: Any) -> Any:
        args, kwargs = wire.decode(*arguments)
        call = wire.resolve(handle).enter(*args, **kwargs)
        if call is None:
            return None
        self.current.depth += 1
        return self.current.encoder.encode((call.function.in_heap(), call.args, call.kwargs))

    def leave(self, handle: bytes, returned: str) -> None:
        self.current.depth -= 1
        wire.resolve(handle).leave(returned)

    def is_resumed(self) -> bool:
        """Only an evaluation that is resumed here gets True, among its ready answers."""
        self.current.resumable_at = len(self.current.answers)
        return False

    def finish(self) -> None:
        raise Finished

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
            if self.current.resumable_at is not None:
                function.resumption = (self.current, self.current.resumable_at)
        return self.current.encoder.encode(function)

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

    def returned(self, text: str) -> int | None:
        """A struct is given as its constructor, alone in a list."""
        values = wire.decode(text)
        slot = self._heap.slot() if list in map(type, values) else None
        self.current.returned = [
            (value[0], Held(slot, value[0].handle)) if slot and type(value) is list else value
            for value in values
        ]
        return slot.number if slot else None
