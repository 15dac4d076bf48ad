"""Finds `load` statements, which are valid Starlark but not always valid Python."""

import ast
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

from pybuild.errors import Location, UserError

STRING = (
    r"""r?(?:\"\"\"(?:[^\\]|\\.)*?\"\"\"|'''(?:[^\\]|\\.)*?'''|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
)
COMMENT = r"\#[^\n]*"
_STATEMENT = re.compile(
    rf"""{STRING}|{COMMENT}|(?<![\w.])load[ \t]*\((?P<arguments>(?:{STRING}|{COMMENT}|[^()"'\#])*+)\)""",
    re.DOTALL,
)
_GAP = rf"(?:\s|{COMMENT})*+"
_ARGUMENT = re.compile(rf"{_GAP}(?:(\w+){_GAP}={_GAP})?({STRING}){_GAP}(?:,{_GAP}|\Z)", re.DOTALL)


class Load(NamedTuple):
    module: str
    # The local name of each symbol, and its name in the module.
    symbols: tuple[tuple[str, str], ...]
    location: Location


def extract_loads(text: str, locate: Callable[[int], Location]) -> tuple[str, list[Load]]:
    """The text with each `load` blanked to an empty expression of the same extent, and the loads."""
    loads: list[Load] = []

    def blank(match: re.Match[str]) -> str:
        if match["arguments"] is None:
            return match[0]
        loads.append(_parse(match["arguments"], locate(match.start())))
        return "(" + re.sub(r"[^\n]", " ", match[0][1:-1]) + ")"

    return (_STATEMENT.sub(blank, text) if "load" in text else text), loads


def _parse(arguments: str, location: Location) -> Load:
    parsed: list[tuple[str | None, str]] = []
    position = 0
    while match := _ARGUMENT.match(arguments, position):
        try:
            # Python only warns of an escape that Starlark refuses.
            with warnings.catch_warnings(action="error"):
                parsed.append((match[1], ast.literal_eval(match[2])))
        except (SyntaxError, ValueError):
            break
        position = match.end()
    if position < len(arguments) or len(parsed) < 2 or parsed[0][0]:
        raise UserError(
            "load takes a file's label and at least one symbol, all as string literals",
            location,
            'write load(":defs.bzl", "name", alias = "other")',
        )
    for local, name in parsed[1:]:
        if not (local or name).isidentifier():
            raise UserError(f"cannot load '{local or name}': it is not an identifier", location)
        if name.startswith("_"):
            raise UserError(f"symbol '{name}' is private and cannot be loaded", location)
    return Load(parsed[0][1], tuple((local or name, name) for local, name in parsed[1:]), location)
