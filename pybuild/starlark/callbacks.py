"""What the prelude asks of Python. Each method of `Callbacks` is `host_<name>` in prelude/."""

import functools
import itertools
import string
import weakref
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from pybuild.errors import Location, UserError
from pybuild.starlark import encoding, wire
from pybuild.starlark.desugar import METHODS
from pybuild.starlark.display import starlark_repr, starlark_str
from pybuild.starlark.evaluation import Evaluation, Finished
from pybuild.starlark.host import Builtin, Function, Held, HostObject, Slot, member_of, no_member, type_name
from pybuild.starlark.signatures import call_checked
from pybuild.starlark.source import Source
from pybuild.starlark.strings import for_binding, from_bytes
from pybuild.starlark.values import Constructor, Struct, frozen


@dataclass(slots=True, weakref_slot=True, eq=False)
class Module:
    """A .bzl file that has run."""

    source: Source
    # Its globals: in the heap, or in Python if it is compiled.
    values: Slot | dict[str, Any]
    # What its values refer to.
    alive: list[Any]

    def symbol(self, name: str) -> Any:
        """What to give to another file, or to `Interpreter.read`."""
        return Held(self.values, name) if isinstance(self.values, Slot) else self.values[name]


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
        assert isinstance(module.values, Slot)
        self.modules[module.values.number] = module
        for name in module.source.parameters:
            self.definers.setdefault(name, weakref.WeakSet()).add(module)


# How deep macros, subrules and the `init` functions of providers may call each other.
MAX_DEPTH = 24
# The methods that every struct has.
_ENCODINGS: dict[str, Callable[[Any], str]] = {
    "to_json": encoding.to_json,
    "to_proto": encoding.to_text_proto,
}


@functools.cache
def _refuser(type_name: str) -> HostObject:
    refuser: HostObject = type("Refuser", (HostObject,), {"starlark_type": type_name})()
    return refuser


class _BothTexts(string.Formatter):
    def convert_field(self, value: tuple[str, str], conversion: str | None) -> str:
        return value[conversion == "r"]


def _function_name(text: str) -> str:
    return text.removesuffix(">").rpartition(" ")[2]


def provided(value: Any) -> Any:
    """One of the values that a rule's implementation returns."""
    return (value.constructor, frozen(value)) if type(value) is Struct else value


class Callbacks:
    def __init__(
        self,
        heap: Heap,
        report: Callable[[Location, str], None],
        call_compiled: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any],
        idle: Evaluation,
    ) -> None:
        self._heap = heap
        self._report = report
        self._call_compiled = call_compiled
        self._serials = itertools.count()
        self.current = idle

    def arguments(self) -> Any:
        return tuple(map(self.current.encoder.answer, self.current.arguments))

    def attr(self, handle: bytes, name: str) -> Any:
        target = wire.resolve(handle)
        if name in _ENCODINGS and type(target) is Struct and name not in target.members:
            return self.current.encoder.encode(Builtin(name, functools.partial(_ENCODINGS[name], target)))
        return self.current.encoder.answer(member_of(target, name))

    def invoke(self, handle: bytes, name: str, text: str, substitutes: tuple[Any, ...] = ()) -> Any:
        target = wire.resolve(handle)
        function = member_of(target, name) if name else target
        if type(function) is Builtin:
            name, function = function.name, function.function
        elif isinstance(function, (Function, Constructor)):
            args, *kwargs = wire.decode(text, substitutes)
            return self.current.encoder.encode(
                self._call_compiled(function, args, kwargs[0] if kwargs else {})
            )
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
        return self.current.encoder.answer(wire.resolve(handle).starlark_index(wire.decode(*key)))

    def shared(self, text: str) -> Any:
        return self.current.encoder.encode(wire.decode(text))

    def equal(self, handle: bytes, *other: Any) -> bool:
        target = wire.resolve(handle)
        return type(target) is Struct and target == wire.decode(*other)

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
        return for_binding(starlark_repr(wire.decode(text, substitutes, for_display=True)))

    def text(self, handle: bytes) -> Any:
        return for_binding(starlark_str(wire.resolve(handle)))

    def print_text(self, handle: bytes) -> Any:
        return for_binding(starlark_str(wire.resolve(handle), printed=True))

    def format(self, text: str) -> str:
        try:
            return for_binding(_BothTexts().vformat(*wire.decode(text)))
        except (LookupError, ValueError, AttributeError) as error:
            raise UserError(f"format: cannot fill in {error}") from None

    def between_nuls(self, numbers: list[int]) -> list[str]:
        return [for_binding(from_bytes(piece)) for piece in bytes(numbers).split(b"\0")]

    def encoder(self, name: str) -> Any:
        return self.current.encoder.encode(_ENCODINGS[name])[2]

    def print(self, file: str, line: int, column: int, text: str) -> None:
        self._report(Location(file, line, column), text)

    def fail(self, text: str) -> None:
        raise UserError(text)

    def no_member(self, owner: str, name: str, members: tuple[str, ...] | None = None) -> None:
        raise no_member(f"'{owner}' value", name, members or METHODS.get(owner, ()))

    def no_field(self, constructor: bytes, name: str, fields: tuple[str, ...]) -> None:
        raise no_member(f"'{wire.resolve(constructor).name}' value", name, fields)

    def constructor(self, handle: bytes) -> Any:
        """The constructor that its structs name, the fields that they may have, and if it is compiled."""
        constructor = wire.resolve(handle)
        named = constructor.instance_type()
        return self.current.encoder.encode((named, constructor.allowed_fields(), named.is_compiled))

    def check_fields(self, handle: bytes, names: Collection[str]) -> None:
        wire.resolve(handle).check_fields(names)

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
        return tuple((m.symbol(name).slot.number, name, len(m.source.parameters[name])) for m in modules)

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

    def keeps_functions(self, result: bytes | None) -> bool:
        return result is not None and wire.resolve(result).keeps_functions

    def copied(self, *value: Any) -> None:
        self.current.returned = [wire.decode(*value)]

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
            (value[0], Held(slot, value[0].handle)) if slot and type(value) is list else provided(value)
            for value in values
        ]
        return slot.number if slot else None
