"""Calls from compiled code, and the members of structs and host objects."""

import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from pybuild.errors import UserError
from pybuild.starlark.compiled.running import ask_go, running
from pybuild.starlark.desugar import METHODS
from pybuild.starlark.host import (
    Builtin,
    CompiledFunction,
    Function,
    Held,
    HostObject,
    Wrapper,
    member_of,
    no_member,
    type_name,
)
from pybuild.starlark.layout import Kind
from pybuild.starlark.signatures import call_checked
from pybuild.starlark.values import STRUCT, Constructor, FrozenDict, FrozenList, Struct, frozen

_FOR_HOST = frozenset({list, dict, tuple, FrozenList, FrozenDict, Struct})
_FROM_HOST = frozenset({list, dict, tuple, Held, FunctionType, MethodType})


def for_host(value: Any) -> Any:
    """The host may keep what it is given, so it gets plain copies of lists and dicts."""
    kind = type(value)
    if kind is list or kind is FrozenList:
        is_flat = not value or _FOR_HOST.isdisjoint(map(type, value))
        return list(value) if is_flat else list(map(for_host, value))
    if kind is dict or kind is FrozenDict:
        return {key: for_host(item) if type(item) in _FOR_HOST else item for key, item in value.items()}
    if kind is tuple:
        return tuple(map(for_host, value))
    return frozen(value) if kind is Struct else value


def from_host(value: Any) -> Any:
    """Likewise, no list of the host's may be changed."""
    kind = type(value)
    if kind not in _FROM_HOST:
        return value
    if kind is list or kind is tuple:
        return kind(value if _FROM_HOST.isdisjoint(map(type, value)) else map(from_host, value))
    if kind is dict:
        return {key: from_host(item) for key, item in value.items()}
    return running.get().go.read_frozen(value) if kind is Held else Builtin(value.__name__, value)


def define(run: FunctionType) -> CompiledFunction:
    """Its defaults are frozen at once, since every target that calls it shares them."""
    if run.__defaults__:
        run.__defaults__ = frozen(run.__defaults__)
    if run.__kwdefaults__:
        run.__kwdefaults__ = {name: frozen(value) for name, value in run.__kwdefaults__.items()}
    return CompiledFunction(run)


def field(owner: Any, name: str) -> Any:
    try:
        if type(owner) is Struct:
            return owner.members[name]
        is_declared = name in owner.fields
    except KeyError:
        is_declared = False
    except AttributeError:
        raise no_member(f"'{type_name(owner)}' value", name, METHODS.get(type_name(owner), ())) from None
    value = getattr(owner, name) if is_declared else member_of(owner, name)
    return from_host(value) if type(value) in _FROM_HOST else value


def call_host(name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    journal = running.get().journal
    if journal is not None and journal.to_repeat:
        return from_host(journal.to_repeat.pop())
    for value in args:
        if type(value) in _FOR_HOST:
            args = list(map(for_host, args))
            break
    for keyword, value in kwargs.items():
        if type(value) in _FOR_HOST:
            kwargs[keyword] = for_host(value)
    result = call_checked(name, function, args, kwargs)
    if journal is not None:
        journal.answers.append(result)
    if type(result) is str and "\0" in result:
        raise UserError("a string that holds a NUL character cannot be given to Starlark")
    return from_host(result) if type(result) in _FROM_HOST else result


def call(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    kind = type(callee)
    if kind is CompiledFunction:
        try:
            return callee.run(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
        return _refuse_arguments(callee, len(args), list(kwargs))
    if kind is Builtin:
        return call_host(callee.name, callee.function, args, kwargs)
    if isinstance(callee, Constructor):
        return _construct(callee, args, kwargs)
    if isinstance(callee, CompiledFunction):
        return callee.run(*args, **kwargs)
    if kind is Function:
        return running.get().go.call_in_go(callee, args, kwargs)
    if (
        isinstance(callee, HostObject)
        and not isinstance(callee, Wrapper)
        and callee.handle_prefix() != Kind.INITIALIZED_RULE
    ):
        return call_host(getattr(callee, "name", ""), callee.starlark_call, args, kwargs)
    return ask_go("f, args, kwargs", "return f(*args, **kwargs)", callee, args, kwargs, needs_heap=True)


def call_method(owner: HostObject, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """For one of the owner's `methods`."""
    if kwargs and ("map_each" in kwargs or "resource_set" in kwargs):
        _run_functions(owner, name, args, kwargs)
    if owner.is_slow:
        with running.get().evaluation.uncounted():
            return call_host(name, getattr(owner, name), args, kwargs)
    return call_host(name, getattr(owner, name), args, kwargs)


def _run_functions(owner: HostObject, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """The host wants the results of these functions, as the prelude gives them."""
    function = kwargs.get("map_each") or kwargs.get("resource_set")
    if not isinstance(function, Function):
        return
    if name in ("run", "run_shell"):
        inputs: Any = kwargs.get("inputs") or ()
        kwargs["resource_set"] = call(function, "linux", len(getattr(inputs, "to_list", lambda: inputs)()))
    elif len(function.parameters or ()) != 2:
        items = call(field(owner, "items_to_map"), *args, **kwargs)
        if items is not None:
            kwargs["map_each"] = [call(function, item) for item in items]


def _construct(constructor: Constructor, args: tuple[Any, ...], fields: dict[str, Any]) -> Struct:
    if constructor.init:
        fields = call(constructor.init, *args, **fields)
        if not isinstance(fields, dict):
            returned = ask_go("x", "return type(x)", fields)
            raise UserError(f"the init function of a provider must return a dict, not {returned}")
        fields = dict(fields)
    elif args:
        raise UserError("fields must be given by name")
    if constructor is not STRUCT:
        constructor.check_fields(fields)
    return Struct(constructor.instance_type(), fields)


def spread(callee: Any, named: dict[str, Any], more: Any) -> dict[str, Any]:
    """The keyword arguments of a call that has `**more`."""
    if not isinstance(more, dict) or not {str}.issuperset(map(type, more)):
        more = ask_go("x", "return (lambda **kwargs: kwargs)(**x)", more)
    if repeated := named.keys() & more.keys():
        _refuse_arguments(callee, 0, [*named, *repeated])
    named.update(more)
    return named


def _refuse_arguments(callee: Any, count: int, keywords: list[str]) -> Any:
    """Has starlark-go word the error, by the same call of a function with the same parameters."""
    name, parameters = "lambda", "*args, **kwargs"
    if type(callee) is CompiledFunction:
        name, parameters = callee.name, _parameters(callee)
    definition = (
        f"f = lambda {parameters}: 0" if name == "lambda" else f"def {name}({parameters}): pass\n  f = {name}"
    )
    once = dict.fromkeys(keywords)
    again = "".join(f"{keyword} = 0, " for keyword in once if keywords.count(keyword) > 1)
    return ask_go("args_, kwargs_", f"{definition}\n  f({again}*args_, **kwargs_)", (0,) * count, once)


def _parameters(function: CompiledFunction) -> str:
    signature = inspect.signature(function.run)
    parameters = [p if p.default is p.empty else p.replace(default=0) for p in signature.parameters.values()]
    return str(signature.replace(parameters=parameters))[1:-1]
