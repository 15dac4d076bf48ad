"""The forms in which a query's answer is printed."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.api.select import Branches, Select
from pybuild.query.targets import TargetGraph

Format = Callable[[TargetGraph, list[Label]], Iterable[str]]


def _packages(targets: TargetGraph, labels: list[Label]) -> list[str]:
    return sorted({str(label).rpartition(":")[0].removeprefix("//") for label in labels})


def _json(targets: TargetGraph, labels: list[Label]) -> list[str]:
    entries = []
    for label in labels:
        entry: dict[str, Any] = {
            "label": str(label),
            "kind": targets.kind(label),
            "location": str(targets.location(label)),
            "dependencies": sorted(map(str, targets.dependencies(label))),
        }
        if isinstance(rule := targets.declaration(label), Rule):
            entry["attributes"] = _plain(rule.values)
        entries.append(entry)
    return [json.dumps(entries, indent=2)]


def _plain(value: Any) -> Any:
    match value:
        case Select():
            return {"concatenate": _plain(value.parts)}
        case Branches():
            return {"select": _plain(value.values)}
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
    return str(value) if isinstance(value, Label) else value


def _graphviz(targets: TargetGraph, labels: list[Label]) -> Iterable[str]:
    # A label has no backslash, so only the quote needs care.
    names = {label: '"' + str(label).replace('"', '\\"') + '"' for label in labels}
    yield "digraph targets {\n  node [shape=box];"
    for label, name in names.items():
        yield f"  {name}" + ("" if isinstance(targets.declaration(label), Rule) else " [shape=note]")
        yield from (f"  {name} -> {names[to]}" for to in sorted(targets.dependencies(label)) if to in names)
    yield "}"


FORMATS: dict[str, Format] = {
    "label": lambda targets, labels: map(str, labels),
    "label_kind": lambda targets, labels: (f"{targets.kind(label)} {label}" for label in labels),
    "location": lambda targets, labels: (f"{targets.location(x)}: {targets.kind(x)} {x}" for x in labels),
    "package": _packages,
    "json": _json,
    "graph": _graphviz,
}
