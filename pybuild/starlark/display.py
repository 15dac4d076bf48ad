"""Values as Bazel's `repr` writes them."""

import math
from typing import Any

from pybuild.starlark.host import HostObject
from pybuild.starlark.values import Set, Struct

_ESCAPES = {code: f"\\x{code:02x}" for code in range(32)} | {
    ord(character): "\\" + letter for character, letter in zip('"\\\n\r\t', '"\\nrt', strict=True)
}


def starlark_repr(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPES)}"'
    if isinstance(value, Struct):
        return f"struct({', '.join(f'{name} = {starlark_repr(item)}' for name, item in value.items)})"
    if isinstance(value, HostObject):
        return value.starlark_repr()
    if isinstance(value, Set):
        return f"set({starlark_repr(list(value.items)) if value.items else ''})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{starlark_repr(k)}: {starlark_repr(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(starlark_repr, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(starlark_repr, value))}{',' if len(value) == 1 else ''})"
    return float_text(value) if isinstance(value, float) else repr(value)


def starlark_str(value: HostObject, printed: bool = False) -> str:
    if isinstance(value, Struct):
        return starlark_repr(value)
    return value.starlark_print() if printed else value.starlark_str()


def float_text(value: float) -> str:
    """The shortest digits that give the value back, with an exponent only from 1e17 on."""
    if math.isinf(value):
        return "+inf" if value > 0 else "-inf"
    text = repr(value)
    if 1e16 <= abs(value) < 1e17:
        return f"{value:.1f}"
    return text
