"""The string form of a target: `llvm -mcpu=znver4 -mattr=+avx2,+fma -fast-math`."""

import re
from typing import Any

from pybuild.errors import UserError
from pybuild.targets.model import OptionType

_WORD = re.compile(r"(?:'[^']*'|[^\s'])+")
_UNQUOTED_COMMA = re.compile(r"'[^']*'|(,)")
_OPTION = re.compile(r"--?([^\d=-][^=]*)(?:=(.*))?", re.DOTALL)
_INTEGER = re.compile(r"[+-]?[0-9]{1,30}")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def split(text: str) -> tuple[str, dict[str, str | None]]:
    """The kind's name, and each option's text with its quotes; None for a bare flag."""
    if text.count("'") % 2:
        raise UserError(f"a quote is not closed in {text!r}")
    kind, *words = _WORD.findall(text) or [""]
    options: dict[str, str | None] = {}
    waiting = None
    for word in words:
        if option := _OPTION.fullmatch(word):
            name, value = option.groups()
            if name in options:
                raise UserError(f"the option {name!r} is given twice")
            if value == "":
                raise UserError(f"the option {name!r} has an empty value")
            options[name] = value
            waiting = name if value is None else None
        elif waiting:
            options[waiting], waiting = word, None
        else:
            raise UserError(f"{word!r} is not an option", hint="an option looks like -name=value")
    return kind, options


def value_of(text: str | None, type: OptionType) -> Any:
    """The value that JSON would have for it. Text that does not fit the type stays text."""
    if type.name == "map" or (type.element and type.element.element):
        raise UserError(f"the string form cannot hold a value of type {type}", hint="use a dict or JSON")
    if text is None:
        if type.name != "bool":
            raise UserError(f"want a value of type {type}, but got none")
        return True
    if type.element:
        return [value_of(element, type.element) for element in _elements(text)]
    text = text.replace("'", "")
    if type.name == "bool":
        return _BOOLEANS.get(text.lower(), text)
    return int(text) if type.name == "int" and _INTEGER.fullmatch(text) else text


def _elements(text: str) -> list[str]:
    commas = [found.start() for found in _UNQUOTED_COMMA.finditer(text) if found[1]]
    elements = [text[start + 1 : end] for start, end in zip([-1, *commas], [*commas, len(text)], strict=True)]
    if "" in elements:
        raise UserError(f"{text!r} has an empty element")
    return elements
