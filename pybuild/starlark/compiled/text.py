"""Values as text: `str`, `repr`, `%` and `format`."""

import functools
import re
from typing import Any

from pybuild.starlark.compiled.operators import COLLECTIONS, binary, whole
from pybuild.starlark.compiled.running import ask_go
from pybuild.starlark.display import starlark_repr, starlark_str
from pybuild.starlark.host import HostObject

_VERB = re.compile(r"%(.?)", re.DOTALL)
_PLAIN_FIELDS = re.compile(r"(?:[^{}]|\{\{|\}\}|\{(?:[A-Za-z_]\w*|\d?)\})*+")


def _is_plain(value: Any) -> bool:
    """Whether `starlark_repr` writes it as the prelude does."""
    if type(value) is str:
        return value.isascii() and value.isprintable()
    if type(value) in COLLECTIONS:
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return type(value) in (int, bool, type(None)) or isinstance(value, HostObject)


def to_repr(value: Any) -> str:
    text: str = starlark_repr(value) if _is_plain(value) else ask_go("x", "return repr(x)", value)
    return text


def to_str(value: Any) -> str:
    if type(value) is str:
        return value
    return starlark_str(value) if isinstance(value, HostObject) else to_repr(value)


def message(values: tuple[Any, ...], separator: str) -> str:
    """As `print` and `fail` write their arguments."""
    texts = (starlark_str(x, printed=True) if isinstance(x, HostObject) else to_str(x) for x in values)
    return separator.join(texts).replace("\0", "\\0")


@functools.lru_cache(maxsize=1024)
def _verbs(template: str) -> tuple[str, str]:
    """The letter of each value, and the template with `%s` for all of them."""
    letters = "".join(letter or "?" for letter in _VERB.findall(template) if letter != "%")
    return letters, _VERB.sub(lambda match: "%%" if match[1] == "%" else "%s", template)


def modulo(left: Any, right: Any) -> Any:
    if type(left) is str:
        letters, template = _verbs(left)
        values = right if type(right) is tuple else (right,)
        if letters == "s" and type(right) is str and right.isascii():
            return template % right
        if len(values) == len(letters):
            texts = []
            for letter, value in zip(letters, values, strict=False):
                if letter == "s":
                    texts.append(value if type(value) is str else to_str(value))
                elif letter == "r" or (letter == "d" and type(value) is int):
                    texts.append(to_repr(value))
                elif letter == "x" and type(value) is int:
                    texts.append(f"{value:x}")
                else:
                    break
            else:
                return whole(template % tuple(texts))
    elif type(left) is int and type(right) is int and right:
        return left % right
    return binary("%", left, right)


@functools.lru_cache(maxsize=256)
def _has_plain_fields(template: str) -> bool:
    return _PLAIN_FIELDS.fullmatch(template) is not None


def formatted(template: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if _has_plain_fields(template):
        texts = {name: to_str(value) for name, value in kwargs.items()}
        try:
            return whole(template.format(*map(to_str, args), **texts))
        except (LookupError, ValueError):
            pass
    return ask_go("x, args, kwargs", "return x.format(*args, **kwargs)", template, args, kwargs)
