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
    # Whether its methods do work, such as a download, that must not count against Starlark's time.
    is_slow: ClassVar[bool] = False
    # The methods that take a file's content, and so a string with NUL characters.
    takes_nul: ClassVar[tuple[str, ...]] = ()

    # What stands for it in Starlark; set when it first gets there.
    handle: bytes

    def handle_prefix(self) -> str:
        """Starlark compares handles, so objects that have an order start theirs with a sort key.

        The prelude knows some kinds of object by the first letter, and reads members out of the rest.
        """
        return ""

    def prefetched(self) -> Any:
        """What a rule's implementation gets for it: itself, or a `Prefetched`."""
        return self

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

    def allowed_fields(self) -> list[str] | None:
        """None if a struct may have any."""
        return None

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


class Set(NamedTuple):
    """A copy of a set."""

    items: tuple[Any, ...]


class Verbatim(HostObject):
    """What is only ever shown, such as a function in a list."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def starlark_repr(self) -> str:
        return self._text


class Slot:
    """A place in the interpreter's heap. It is reused once nothing refers to it."""

    __slots__ = ("free", "number")

    def __init__(self, number: int, free: list[int]) -> None:
        self.number = number
        self.free = free

    def __del__(self) -> None:
        self.free.append(self.number)


class Held(NamedTuple):
    """A value that stays in Starlark, since it may hold functions: `heap[slot][key]`."""

    slot: Slot
    key: str | int | bytes


class Frozen(HostObject):
    """A list or dict as a member's value. Starlark copies it once, and refuses to change it.

    That first copy starts the running evaluation again, so share one where that is possible.
    """

    __slots__ = ("held", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.held: Held | None = None


_EMPTY: dict[type, Frozen] = {list: Frozen([]), dict: Frozen({})}


def frozen(value: Any) -> Any:
    """The value as a member that cannot be changed."""
    if type(value) not in _EMPTY:
        return value
    return Frozen(value) if value else _EMPTY[type(value)]


class FrozenNamespace(Namespace):
    """One whose lists and dicts cannot be changed. It should be long-lived, since freezing takes time."""

    __slots__ = ("_frozen",)

    def __init__(self, name: str, /, **members: Any) -> None:
        self.name = name
        self.members = members
        self._frozen: dict[str, Any] | None = None

    def starlark_getattr(self, name: str) -> Any:
        value = super().starlark_getattr(name)
        if type(value) not in _EMPTY:
            return value
        self._frozen = self._frozen or {}
        return self._frozen.setdefault(name, frozen(value))


class Prefetched(NamedTuple):
    """A host object that reaches Starlark with some of its members, frozen. Others are asked for as usual."""

    target: HostObject
    members: dict[str, Any]
    # A dict of more members, which many objects share.
    defaults: Frozen | None = None


class Function(HostObject):
    """A Starlark function that was given to a host object. `Interpreter.call` runs it."""

    __slots__ = ("held", "name", "parameters", "resumption", "stored")
    starlark_type = "function"

    def __init__(self, name: str, held: Held, stored: bool, parameters: tuple[str, ...] | None) -> None:
        self.name = name
        self.held = held
        # Those without a default, where they are known.
        self.parameters = parameters
        # Functions reach the heap when the file that exports their keeper ends.
        self.stored = stored
        # A closure of a BUILD file cannot be stored. It is reached by running the file up to it again.
        self.resumption: Any = None

    def in_heap(self) -> Held:
        if not self.stored:
            raise UserError(f"'{self.name}' belongs to a definition that is no global of a .bzl file")
        return self.held

    def starlark_repr(self) -> str:
        return f"<function {self.name}>"


class Call(NamedTuple):
    function: Function
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Wrapper(HostObject):
    """Calling it runs a Starlark function, between `enter` and `leave`."""

    __slots__ = ()
    keeps_functions = True
    # Whether the caller's arguments go to the function, after those of the Call, rather than to `enter`.
    passes_arguments: ClassVar[bool] = False

    def enter(self, /, *args: Any, **kwargs: Any) -> Call | None:
        """What to run, or None for nothing."""
        raise NotImplementedError

    def leave(self, returned: str) -> None:
        """`returned` is the type of the function's result."""

    def handle_prefix(self) -> str:
        # The prelude knows a wrapper by these letters.
        return "WP" if self.passes_arguments else "W"


_TYPE_NAMES: dict[type, str] = {str: "string", type(None): "NoneType", Struct: "struct", Set: "set"}


def name_of_type(kind: type) -> str:
    return kind.starlark_type if issubclass(kind, HostObject) else _TYPE_NAMES.get(kind, kind.__name__)


def type_name(value: Any) -> str:
    return name_of_type(type(value))


def no_member(owner: str, name: str, members: Iterable[str]) -> UserError:
    known = sorted(members)
    listing = f"it has: {', '.join(known)}" if 0 < len(known) <= 20 else None
    return UserError(f"{owner} has no field or method '{name}'", hint=did_you_mean(name, known) or listing)
