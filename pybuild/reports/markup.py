"""HTML built so that a plain string is always text."""

import html
from collections.abc import Iterable
from typing import NamedTuple

from pybuild.testing.text import printable

_VOID = ("input", "meta")


class Markup(NamedTuple):
    source: str


Content = Markup | str | None | Iterable["Content"]


def render(content: Content) -> str:
    if isinstance(content, Markup):
        return content.source
    if isinstance(content, str):
        return html.escape(printable(content))
    return "".join(map(render, content or ()))


def tag(selector: str, /, *children: Content, **attributes: str | bool) -> Markup:
    """`selector` is a name with classes, such as "td.number". An attribute's `_` stands for `-`."""
    name, *classes = selector.split(".")
    written = "".join(
        f" {key.replace('_', '-')}" + ("" if value is True else f'="{render(value)}"')
        for key, value in {"class": " ".join(classes), **attributes}.items()
        if value
    )
    return Markup(f"<{name}{written}>" + ("" if name in _VOID else f"{render(children)}</{name}>"))
