"""What every group of flags is declared and read with."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
Flags = dict[str, Any]


def switch(name: str, *short: str, help: str, default: bool = False) -> Callable[[F], F]:
    return click.option(f"--{name}/--no{name}", *short, default=default, help=help)


def repeated(name: str, help: str, type: Any = str, **details: Any) -> Callable[[F], F]:
    return click.option(f"--{name}", multiple=True, type=type, help=help, **details)


def group(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


# `Defaults` takes these out of the command line. They are declared for help and completion.
config_flag = group(
    click.option(
        "--config", metavar="NAME", expose_value=False, help="Add the flags of this set in .pybuildrc."
    ),
    click.option(
        "--announce_rc/--noannounce_rc", expose_value=False, help="Print the flags that rc files add."
    ),
    click.option(
        "--flag_alias", metavar="NAME=LABEL", expose_value=False, help="Let --NAME stand for a build setting."
    ),
)


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path)) if path else ""


def comma_list(*texts: str) -> tuple[str, ...]:
    return tuple(item for text in texts for item in text.split(",") if item)


def variables(entries: tuple[str, ...]) -> dict[str, str]:
    """From NAME=VALUE; NAME alone for the value that it has in this shell; and =NAME to take it back."""
    found: dict[str, str] = {}
    for name, equals, value in (entry.partition("=") for entry in entries):
        if name and (equals or name in os.environ):
            found[name] = value if equals else os.environ[name]
        else:
            found.pop(name or value, None)
    return found
