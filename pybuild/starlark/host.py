"""The Python side of Starlark values: host objects, structs, and values that stay in Starlark."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from pybuild.errors import UserError, did_you_mean


class HostObject:
    """A Python object that Starlark sees. Its methods' annotations check their arguments."""

    __slots__ = ("__weakref__", "handle")

    starlark_type: ClassVar[str] = "object"
    # The attributes and the methods that Starlark may use.
    fields: ClassVar[tuple[str, ...]] = ()
    methods: ClassVar[tuple[str, ...]] = ()
    # Whether it dies with the evaluation that made it, as a rule's `ctx` does.
    transient: ClassVar[bool] = False
    # Whether it may be given Starlark functions to keep, as a rule is.
    keeps_functions: ClassVar[bool] = False

    # What stands for it in Starlark; set when it first gets there.
    handle: bytes

    def handle_prefix(self) -> str:
        """Starlark compares handles, so objects that have an order start theirs with a sort key."""
        return ""

    def starlark_getattr(self, name: str) -> Any:
        """A member that is in neither `fields` nor `methods`. Raises AttributeError if there is none."""
        raise AttributeError(name)

    def starlark_dir(self) -> Iterable[str]:
        return (*self.fields, *self.methods)

    def starlark_call(self, /, *args: Any, **kwargs: Any) -> Any:
        raise UserError(f"'{self.starlark_type}' object is not callable")

    def starlark_index(self, key: Any) -> Any:
        raise UserError(f"'{self.starlark_type}' value cannot be indexed")

    def starlark_contains(self, key: Any) -> bool:
        raise UserError(f"'in' is not supported on '{self.starlark_type}'", hint=self.iteration_hint())

    def starlark_iterate(self) -> list[Any]:
        raise UserError(f"'{self.starlark_type}' value is not iterable", hint=self.iteration_hint())

    def iteration_hint(self) -> str | None:
        return None

    def starlark_operate(self, operator: str, left: Any, right: Any) -> Any:
        """`left + right` or `left | right`, where one of the two is this object."""
        raise UserError(f"unsupported binary operation: {type_name(left)} {operator} {type_name(right)}")

    def starlark_repr(self) -> str:
        return f"<{self.starlark_type}>"

    def starlark_str(self) -> str:
        return self.starlark_repr()

    def starlark_print(self) -> str:
        return self.starlark_str()

    def exported_as(self, name: str) -> None:
        """Called when a .bzl file ends with this object as its global `name`."""


class Builtin(HostObject):
    """A Python function as a Starlark value."""

    __slots__ = ("function", "name")
    starlark_type = "builtin_function_or_method"

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.function = function

    def starlark_repr(self) -> str:
        return f"<built-in function {self.name}>"


class Namespace(HostObject):
    """Fixed members under one name, such as `json` or `ctx.fragments`."""

    __slots__ = ("members", "name")
    starlark_type = "struct"

    def __init__(self, name: str, /, **members: Any) -> None:
        self.name = name
        self.members = members

    def handle_prefix(self) -> str:
        # The prelude knows a namespace by this letter.
        return "N"

    def starlark_getattr(self, name: str) -> Any:
        if name not in self.members:
            raise AttributeError(name)
        return self.members[name]

    def starlark_dir(self) -> Iterable[str]:
        return self.members

    def starlark_repr(self) -> str:
        return f"<{self.name}>"


class Constructor(HostObject):
    """Calling it makes a struct: `struct` itself, or a provider."""

    __slots__ = ("name",)
    keeps_functions = True

    def __init__(self, name: str) -> None:
        self.name = name

    def check_fields(self, names: tuple[str, ...]) -> None:
        """Raises UserError unless a struct may have these fields."""

    def instance_type(self) -> "Constructor":
        return self

    def handle_prefix(self) -> str:
        # The prelude knows a constructor by this letter.
        return "C"


STRUCT = Constructor("struct")


class Struct(NamedTuple):
    """A copy of a struct or of a provider's instance."""

    constructor: Constructor
    # Sorted by name.
    items: tuple[tuple[str, Any], ...]

    def get(self, name: str, default: Any = None) -> Any:
        return next((value for field, value in self.items if field == name), default)


def struct(constructor: Constructor = STRUCT, /, **fields: Any) -> Struct:
    return Struct(constructor, tuple(sorted(fields.items())))


class Slot:
    """A place in the interpreter's heap. It is reused once nothing refers to it."""

    __slots__ = ("_free", "number")

    def __init__(self, number: int, free: list[int]) -> None:
        self.number = number
        self._free = free

    def __del__(self) -> None:
        self._free.append(self.number)


class Held(NamedTuple):
    """A value that stays in Starlark, since it may hold functions: `heap[slot][key]`."""

    slot: Slot
    key: str | int


class Function(HostObject):
    """A Starlark function that was given to a host object. `Interpreter.call` runs it."""

    __slots__ = ("held", "name", "parameters", "stored")
    starlark_type = "function"

    def __init__(self, name: str, held: Held, stored: bool, parameters: tuple[str, ...] | None) -> None:
        self.name = name
        self.held = held
        # Those without a default, where they are known.
        self.parameters = parameters
        # Functions reach the heap when the file that exports their keeper ends.
        self.stored = stored

    def starlark_repr(self) -> str:
        return f"<function {self.name}>"


_TYPE_NAMES: dict[type, str] = {str: "string", type(None): "NoneType", Struct: "struct"}


def name_of_type(kind: type) -> str:
    return kind.starlark_type if issubclass(kind, HostObject) else _TYPE_NAMES.get(kind, kind.__name__)


def type_name(value: Any) -> str:
    return name_of_type(type(value))


def no_member(owner: str, name: str, members: Iterable[str]) -> UserError:
    known = sorted(members)
    listing = f"it has: {', '.join(known)}" if 0 < len(known) <= 20 else None
    return UserError(f"{owner} has no field or method '{name}'", hint=did_you_mean(name, known) or listing)
