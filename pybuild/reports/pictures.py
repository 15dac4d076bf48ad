"""A timeline and a graph, drawn in SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import networkx as nx

from pybuild.reports.markup import Markup, tag

_WIDTH, _GUTTER = 1040, 104
# Narrower bars are drawn as one with their neighbours, which bounds the size of the page.
_MIN_BAR = 3.0
_NODE_HEIGHT, _ROW_HEIGHT, _COLUMN_GAP, _CHARACTER_WIDTH = 34, 44, 44, 6.7
_MAX_NAME = 34


class Span(NamedTuple):
    start: float
    end: float
    # A class in style.css.
    colour: str
    tip: str


def timeline(rows: Sequence[tuple[str, Sequence[Span]]], seconds: float) -> Markup:
    scale = (_WIDTH - _GUTTER - 16) / max(seconds, 1e-6)
    pitch = max(min(24, 480 // len(rows)), 4)
    bottom = pitch * len(rows)
    parts: list[Markup] = []
    for at, caption in _ticks(seconds):
        x = _GUTTER + at * scale
        parts += (_shape("line", x1=x, x2=x, y1=0, y2=bottom), _text("text.tick", caption, x, bottom + 14))
    for number, (name, spans) in enumerate(rows):
        if number % math.ceil(12 / pitch) == 0:
            parts.append(_text("text", name, 0, pitch * number + max(pitch / 2 + 3, 9)))
        for span in _merged(spans, _MIN_BAR / scale):
            x, width = _GUTTER + span.start * scale, (span.end - span.start) * scale
            box = {"x": x, "y": pitch * number, "width": max(width - 0.7, 1.5), "height": pitch * 0.82}
            parts.append(_shape(f"rect.{span.colour}", tag("title", span.tip), **box))
    return tag("div.picture", tag("svg.timeline", parts, viewBox=f"0 0 {_WIDTH} {bottom + 20}", role="img"))


def _ticks(seconds: float) -> Iterator[tuple[float, str]]:
    unit = 10 ** math.floor(math.log10(max(seconds, 1e-3) / 10))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if seconds / (unit * factor) <= 10)
    for count in range(int(seconds / step) + 1):
        yield count * step, f"{count * step:g} s" if seconds >= 1 else f"{count * step * 1000:g} ms"


def _merged(spans: Sequence[Span], least: float) -> Iterator[Span]:
    groups: list[list[Span]] = []
    for span in spans:
        if (
            groups
            and span.end - groups[-1][0].start < least
            and "bad" not in (span.colour, groups[-1][0].colour)
        ):
            groups[-1].append(span)
        else:
            groups.append([span])
    for first, *more in groups:
        yield first._replace(end=more[-1].end, tip=f"{first.tip}\nand {len(more)} more") if more else first


def graph_picture(graph: "nx.DiGraph[str]") -> Markup:
    """Edges lead from left to right. Each node has a `caption`, and as its `colour` a class in style.css."""
    # Targets form no cycle, but packages may.
    acyclic = nx.condensation(graph)
    direct = nx.transitive_reduction(acyclic)
    group = acyclic.graph["mapping"]
    columns = _columns(acyclic)
    height = _ROW_HEIGHT * max(map(len, columns))
    boxes: dict[str, tuple[float, float, float]] = {}
    left = 1.0
    for column in columns:
        column.sort(key=lambda name: _mean([boxes[p][1] for p in graph.predecessors(name) if p in boxes]))
        texts = [text for name in column for text in (_short(name), graph.nodes[name]["caption"])]
        width = 16 + _CHARACTER_WIDTH * max(map(len, texts))
        top = (height - _ROW_HEIGHT * len(column)) / 2 + 4
        boxes |= {name: (left, top + _ROW_HEIGHT * row, width) for row, name in enumerate(column)}
        left += width + _COLUMN_GAP
    parts = [_edge(boxes[a], boxes[b]) for a, b in graph.edges if direct.has_edge(group[a], group[b])]
    for name, (x, y, width) in boxes.items():
        node = graph.nodes[name]
        box = _shape("rect", x=x, y=y, width=width, height=_NODE_HEIGHT, rx=5)
        words = (
            _text("text.strong", _short(name), x + 8, y + 14),
            _text("text", node["caption"], x + 8, y + 28),
        )
        parts.append(tag(f"g.{node['colour']}", tag("title", name), box, words))
    size = {"width": f"{left - _COLUMN_GAP + 1:.0f}", "height": str(height)}
    return tag("div.picture", tag("svg.graph", parts, role="img", **size), tabindex="0")


def _columns(acyclic: "nx.DiGraph[int]") -> list[list[str]]:
    """Each node goes just left of its first reader, which keeps edges short."""
    generations = list(nx.topological_generations(acyclic))
    columns: list[list[str]] = [[] for _ in generations]
    places: dict[int, int] = {}
    for earliest, generation in reversed(list(enumerate(generations))):
        for node in generation:
            places[node] = min((places[reader] - 1 for reader in acyclic[node]), default=earliest)
            columns[places[node]] += sorted(acyclic.nodes[node]["members"])
    return columns


def _edge(start: tuple[float, float, float], end: tuple[float, float, float]) -> Markup:
    x1, y1, x2, y2 = start[0] + start[2], start[1] + _NODE_HEIGHT / 2, end[0], end[1] + _NODE_HEIGHT / 2
    bend = x1 + _COLUMN_GAP / 2, x2 - _COLUMN_GAP / 2
    return tag(
        "path", d=f"M{x1:.0f} {y1:.0f}C{bend[0]:.0f} {y1:.0f} {bend[1]:.0f} {y2:.0f} {x2:.0f} {y2:.0f}"
    )


def _mean(values: list[float]) -> float:
    return sum(values) / (len(values) or 1)


def _short(name: str) -> str:
    return name if len(name) <= _MAX_NAME else "…" + name[1 - _MAX_NAME :]


def _shape(selector: str, /, *children: Markup | str, **numbers: float) -> Markup:
    return tag(selector, children, **{name: f"{number:.1f}" for name, number in numbers.items()})


def _text(selector: str, text: str, x: float, y: float) -> Markup:
    return _shape(selector, text, x=x, y=y)
