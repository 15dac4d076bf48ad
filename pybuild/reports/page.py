"""The frame of a page, and the pieces that sections are laid out with."""

from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Literal

from pybuild import __version__
from pybuild.reports.markup import Content, Markup, render, tag

# Each is a class in style.css that sets the colour of what is inside it.
Tone = Literal["good", "bad", "warn", "quiet"]
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(title: str, verdict: Markup, *sections: Content) -> bytes:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(resources.files("pybuild.reports").joinpath("style.css").read_text("utf-8"))),
    )
    body = tag(
        "body",
        tag("header", tag("h1", title), verdict),
        tag("main", sections),
        tag("footer", f"pybuild {__version__}"),
    )
    return f"<!DOCTYPE html>\n{render(tag('html', head, body, lang='en'))}\n".encode()


def section(title: str, *content: Content) -> Markup:
    return tag("section", tag("h2", title), content)


def badge(text: str, tone: Tone) -> Markup:
    return tag(f"span.badge.{tone}", text)


def tiles(figures: Iterable[tuple[str, str, Tone | None]]) -> Markup:
    """Headline figures, each a value, its caption and its colour."""
    return tag(
        "div.tiles",
        (
            tag(f"div.tile.{tone}" if tone else "div.tile", tag("strong", value), tag("span", caption))
            for value, caption, tone in figures
        ),
    )


def bar(share: float) -> Markup:
    """`share` is from 0 to 1."""
    return tag("span.bar", tag("span", style=f"width:{100 * share:.1f}%"), aria_hidden="true")


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    head = tag("thead", tag("tr", (tag("th", heading) for heading in headings)))
    return tag("table", head, tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows)))


def preformatted(text: str) -> Markup:
    # A parser drops the first newline of a `pre`.
    return tag("pre", "\n", text, tabindex="0")


def errors_section(errors: Sequence[str]) -> Markup | None:
    return section("Build errors", tag("div.errors", map(preformatted, errors))) if errors else None


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 59.95 else "{} min {} s".format(*divmod(round(seconds), 60))
