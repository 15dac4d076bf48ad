"""Turns starlark-go's `repr` of a value into Bazel's, so that no handle or tag shows.

Working on the text copes with functions and with lists that contain themselves, which cannot cross.
"""

import ast
import json
import re
from typing import Any

from pybuild.starlark import wire
from pybuild.starlark.host import HostObject, Struct

_TOKEN = re.compile(r'b?"(?:[^"\\]|\\.)*+"|[][(){},]|[^][(){},"b]+|b')


class _Group:
    def __init__(self, opening: str) -> None:
        self.opening = opening
        self.items = [""]
        # The items of the group that closed last inside this one, and of each group inside that.
        self.inner: list[list[str]] = []
        self.last_inner: list[list[str]] = []
        self.tagged = False


def _handle(token: str) -> bytes:
    text: str = ast.literal_eval(token[1:])
    return text.encode()


def rewrite_repr(text: str) -> str:
    stack = [_Group("")]
    for token in _TOKEN.findall(text):
        group = stack[-1]
        if token in "([{":
            stack.append(_Group(token))
        elif token in ")]}":
            stack.pop()
            stack[-1].items[-1] += _render(group, token)
            stack[-1].inner.append(group.items)
            stack[-1].last_inner = group.inner
        elif token == ",":
            group.items.append("")
        elif not token.startswith('b"'):
            group.items[-1] += token
        elif (handle := _handle(token)) == wire.TAG:
            group.tagged = True
        else:
            group.items[-1] += wire.resolve(handle).starlark_repr()
    return stack[0].items[0]


def _render(group: _Group, closing: str) -> str:
    if not group.tagged:
        return group.opening + ",".join(group.items) + closing
    if int(group.items[1]) != wire.STRUCT:
        return group.items[2].strip()
    fields = (f"{ast.literal_eval(name)} ={value}" for name, value in group.last_inner)
    return f"struct({', '.join(fields)})"


def starlark_repr(value: Any) -> str:
    """What `repr` gives in Starlark for a value that Python holds."""
    if isinstance(value, HostObject):
        return value.starlark_repr()
    if isinstance(value, Struct):
        return f"struct({', '.join(f'{name} = {starlark_repr(item)}' for name, item in value.items)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{starlark_repr(k)}: {starlark_repr(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(starlark_repr, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(starlark_repr, value))}{',' * (len(value) == 1)})"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
