"""Checks a call from Starlark against the annotations of the Python function that serves it."""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import name_of_type, type_name

Check = Callable[[Any], bool]
# A function that takes any keywords can be called in endless ways.
_MOST_SHAPES = 256


def _options(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    return typing.get_args(annotation) if is_union else (annotation,)


def _checker(annotation: Any) -> Check:
    options = _options(annotation)
    if Any in options:
        return lambda _: True
    classes = tuple(option for option in options if typing.get_origin(option) is None)
    containers = [_container_checker(option) for option in options if option not in classes]
    if not containers:
        return lambda value: isinstance(value, classes)
    if len(containers) == 1:
        (container,) = containers
        return lambda value: isinstance(value, classes) or container(value)
    return lambda value: isinstance(value, classes) or any(check(value) for check in containers)


def _plain_classes(annotation: Any) -> frozenset[type]:
    """The classes whose instances pass without a closer look."""
    return frozenset(option for option in _options(annotation) if typing.get_origin(option) is None)


def _items_checker(annotation: Any) -> Check:
    if Any in _options(annotation):
        return lambda _: True
    check, classes = _checker(annotation), _plain_classes(annotation)
    return lambda items: classes.issuperset(map(type, items)) or all(map(check, items))


def _container_checker(annotation: Any) -> Check:
    checks = [_items_checker(argument) for argument in typing.get_args(annotation)]
    if typing.get_origin(annotation) is dict:
        keys, values = checks
        return lambda v: type(v) is dict and keys(v) and values(v.values())
    return lambda v: type(v) in (list, tuple) and checks[0](v)


def _check_of_items(annotation: Any, kind: type) -> Check | None:
    """What is left to check of a value of this type, once another of the type has passed."""
    options = _options(annotation)
    if Any in options or kind not in (list, tuple, dict) or kind in options:
        return None
    fitting = [x for x in options if (origin := typing.get_origin(x)) and (origin is dict) is (kind is dict)]
    if len(fitting) == 1 and kind is not dict:
        return _items_checker(typing.get_args(fitting[0])[0])
    return _checker(annotation)


def _describe(annotation: Any) -> str:
    if len(options := _options(annotation)) > 1:
        return " or ".join(map(_describe, options))
    if annotation is Any:
        return "anything"
    if (origin := typing.get_origin(annotation)) is None:
        return name_of_type(annotation)
    arguments = map(_describe, typing.get_args(annotation))
    return f"dict of {' to '.join(arguments)}" if origin is dict else f"list of {next(arguments)}"


def describe_value(value: Any) -> str:
    if type(value) in (list, tuple) and value:
        return f"{type_name(value)} of {' and '.join(sorted({type_name(item) for item in value}))}"
    return type_name(value)


# How to get from a type that was given to one that is wanted.
_CONVERSIONS = {
    ("Target", "File"): "ctx.attr gives targets; ctx.file and ctx.files give their files",
    ("File", "string"): "use file.path, or ctx.actions.args()",
}


class _Signature:
    def __init__(self, function: Callable[..., Any], bound: bool) -> None:
        self._hints = typing.get_type_hints(function)
        parameters = list(inspect.signature(function).parameters.values())[bound:]
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._positional = [p.name for p in named if p.kind != p.KEYWORD_ONLY]
        self._required = [p.name for p in named if p.default is p.empty]
        self._checks = {p.name: _checker(self._hints.get(p.name, Any)) for p in named}
        self._more_positional = any(p.kind == p.VAR_POSITIONAL for p in parameters)
        self._more_named = any(p.kind == p.VAR_KEYWORD for p in parameters)
        # Calls that were right, by their keywords and types, each with the checks of items that are left.
        self._shapes: dict[tuple[Any, ...], list[tuple[int, Check]]] = {}

    def check(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        values = (*args, *kwargs.values()) if kwargs else args
        shape = (*kwargs, *map(type, values))
        checks = self._shapes.get(shape)
        if checks is not None:
            for position, check in checks:
                if values[position] and not check(values[position]):
                    break
            else:
                return
        self._explain(name, args, kwargs)
        if not self._more_positional and len(self._shapes) < _MOST_SHAPES:
            self._shapes[shape] = [
                (position, left)
                for position, parameter in enumerate((*self._positional[: len(args)], *kwargs))
                if (left := _check_of_items(self._hints.get(parameter, Any), type(values[position])))
                and parameter in self._checks
            ]

    def _explain(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        given = kwargs
        if args:
            if len(args) > len(self._positional) and not self._more_positional:
                limit = len(self._positional)
                raise UserError(f"{name}() takes at most {limit} positional arguments, but got {len(args)}")
            given = dict(zip(self._positional, args, strict=False))
            for parameter in kwargs:
                if parameter in given:
                    raise UserError(f"{name}() got two values for parameter '{parameter}'")
            given.update(kwargs)
        for parameter, value in given.items():
            check = self._checks.get(parameter)
            if check is None:
                if not self._more_named:
                    hint = did_you_mean(parameter, self._checks)
                    raise UserError(f"{name}() has no parameter '{parameter}'", hint=hint)
            elif not check(value):
                got, want = describe_value(value), _describe(self._hints[parameter])
                hints = (
                    hint for (given, wanted), hint in _CONVERSIONS.items() if given in got and wanted in want
                )
                message = f"in call to {name}(), parameter '{parameter}' got {got}, want {want}"
                raise UserError(message, hint=next(hints, None))
        for parameter in self._required:
            if parameter not in given:
                raise UserError(f"{name}() is missing its parameter '{parameter}'")


# Bounded, since closures come and go.
_signature = functools.lru_cache(maxsize=1024)(_Signature)


def call_checked(name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if type(function) is types.MethodType:
        _signature(function.__func__, True).check(name, args, kwargs)
    elif type(function) is types.FunctionType:
        _signature(function, False).check(name, args, kwargs)
    return function(*args, **kwargs)
