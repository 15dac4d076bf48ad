"""The short forms in which an answer is printed, and the orders of its targets."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import networkx as nx

from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.api.select import Branches, Select
from pybuild.query.build_format import as_build
from pybuild.query.evaluation import Graph, Node, subgraph
from pybuild.query.targets import TargetGraph


def users_first(graph: Graph[Node], nodes: list[Node]) -> list[Node]:
    """Each target comes before what it depends on."""
    edges = subgraph(graph, set(nodes))
    return list(nx.dfs_postorder_nodes(edges, sort_neighbors=graph.sorted))[::-1]


def _label_kind(graph: Graph[Node], nodes: list[Node]) -> Iterator[str]:
    return (f"{graph.declared.kind(graph.label(node))} {graph.name(node)}" for node in nodes)


def _location(targets: TargetGraph, labels: list[Label]) -> Iterator[str]:
    return (f"{targets.location(x)}: {targets.kind(x)} {targets.name(x)}" for x in labels)


def _packages(targets: TargetGraph, labels: list[Label]) -> list[str]:
    return sorted({targets.name(label).rpartition(":")[0].removeprefix("//") for label in labels})


def _ranks(targets: TargetGraph, labels: list[Label], longest: bool) -> Iterator[str]:
    """The length of a path from a target that nothing needs. The members of a cycle count as one."""
    graph = nx.condensation(subgraph(targets, set(labels)))
    roots = [part for part, users in graph.in_degree if not users]
    layers = nx.topological_generations(graph) if longest else nx.bfs_layers(graph, roots)
    for rank, layer in enumerate(layers):
        members = targets.sorted(label for part in layer for label in graph.nodes[part]["members"])
        yield from (f"{rank} {targets.name(label)}" for label in members)


def _json(targets: TargetGraph, labels: list[Label]) -> list[str]:
    entries = []
    for label in labels:
        entry: dict[str, Any] = {
            "label": targets.name(label),
            "kind": targets.kind(label),
            "location": str(targets.location(label)),
            "dependencies": sorted(map(targets.name, targets.dependencies(label))),
        }
        if isinstance(rule := targets.declaration(label), Rule):
            entry["attributes"] = _plain(rule.values, targets.name)
        entries.append(entry)
    return [json.dumps(entries, indent=2)]


def _plain(value: Any, name: Callable[[Label], str]) -> Any:
    match value:
        case Select():
            return {"concatenate": _plain(value.parts, name)}
        case Branches():
            return {"select": _plain(value.values, name)}
        case dict():
            return {_plain(key, name): _plain(item, name) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item, name) for item in value]
    return name(value) if isinstance(value, Label) else value


def _graphviz(graph: Graph[Node], nodes: list[Node]) -> Iterable[str]:
    # A label has no backslash, so only the quote needs care.
    names = {node: '"' + graph.name(node).replace('"', '\\"') + '"' for node in nodes}
    yield "digraph mygraph {\n  node [shape=box];"
    for node, name in names.items():
        is_rule = isinstance(graph.declared.declaration(graph.label(node)), Rule)
        yield f"  {name}" + ("" if is_rule else " [shape=note]")
        yield from (
            f"  {name} -> {names[to]}" for to in graph.sorted(graph.dependencies(node)) if to in names
        )
    yield "}"


FORMATS: dict[str, Callable[[Any, list[Any]], Iterable[str]]] = {
    "label": lambda graph, nodes: map(graph.name, nodes),
    "label_kind": _label_kind,
    "location": _location,
    "package": _packages,
    "minrank": lambda targets, labels: _ranks(targets, labels, longest=False),
    "maxrank": lambda targets, labels: _ranks(targets, labels, longest=True),
    "build": as_build,
    "json": _json,
    "graph": _graphviz,
}
