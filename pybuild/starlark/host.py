"""The Python side of Starlark values: host objects, functions, and values that stay in Starlark."""

from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, ClassVar, NamedTuple

from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.layout import Kind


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

        layout.py has the kinds of object that the prelude knows by theirs.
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
        return Kind.NAMESPACE

    def starlark_getattr(self, name: str) -> Any:
        if name not in self.members:
            raise AttributeError(name)
        return self.members[name]

    def starlark_dir(self) -> Iterable[str]:
        return self.members

    def starlark_repr(self) -> str:
        return f"<{self.name}>"


class Verbatim(HostObject):
    """What is only ever shown, such as a function in a list."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def starlark_repr(self) -> str:
        return self._text


class Slot:
    """A place in the interpreter's heap. It is reused once nothing refers to it."""

    __slots__ = ("copies", "free", "number")

    def __init__(self, number: int, free: list[int]) -> None:
        self.number = number
        self.free = free
        # What compiled code has read of it, by key.
        self.copies: dict[str | int | bytes, Any] | None = None

    def __del__(self) -> None:
        self.free.append(self.number)


class Held(NamedTuple):
    """A value that stays in Starlark, since it may hold functions: `heap[slot][key]`."""

    slot: Slot
    key: str | int | bytes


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

    def in_heap(self) -> "Held | Function":
        if not self.stored:
            raise UserError(f"'{self.name}' belongs to a definition that is no global of a .bzl file")
        return self.held

    def starlark_repr(self) -> str:
        return f"<function {self.name}>"


class CompiledFunction(Function):
    """A function of a built-in rule. starlark-go calls it by its handle."""

    __slots__ = ("run",)

    def __init__(self, run: FunctionType) -> None:
        code = run.__code__
        self.run = run
        self.name = "lambda" if code.co_name == "<lambda>" else code.co_name
        self.parameters = code.co_varnames[: code.co_argcount - len(run.__defaults__ or ())]

    def in_heap(self) -> Function:
        return self

    def handle_prefix(self) -> str:
        return Kind.COMPILED


class CompiledBuiltin(CompiledFunction):
    """One of Starlark's own functions, or a method, that compiled code uses as a value."""

    __slots__ = ()
    starlark_type = Builtin.starlark_type

    def __init__(self, name: str, run: Any) -> None:
        self.run, self.name, self.parameters = run, name, None

    def starlark_repr(self) -> str:
        return f"<built-in function {self.name}>"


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
        return Kind.PASSING_WRAPPER if self.passes_arguments else Kind.WRAPPER


_TYPE_NAMES: dict[type, str] = {str: "string", type(None): "NoneType"}


def name_of_type(kind: type) -> str:
    return getattr(kind, "starlark_type", None) or _TYPE_NAMES.get(kind, kind.__name__)


def type_name(value: Any) -> str:
    return name_of_type(type(value))


def no_member(owner: str, name: str, members: Iterable[str]) -> UserError:
    known = sorted(members)
    listing = f"it has: {', '.join(known)}" if 0 < len(known) <= 20 else None
    return UserError(f"{owner} has no field or method '{name}'", hint=did_you_mean(name, known) or listing)


def member_of(target: HostObject, name: str) -> Any:
    if name in target.fields or name in target.methods:
        return getattr(target, name)
    try:
        return target.starlark_getattr(name)
    except AttributeError:
        owner = getattr(target, "name", None) if target.starlark_type == "struct" else None
        raise no_member(f"'{owner or target.starlark_type}'", name, target.starlark_dir()) from None
