"""The graph of modules as a tree, in which each module's dependencies are listed once."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pybuild.errors import UserError
from pybuild.repositories.modules.declarations import Module
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.modules.members import Members

_ROOT = "<root>"


@dataclass
class Node:
    key: str
    name: str
    version: str
    notes: list[str] = field(default_factory=list)
    dependencies: list["Node"] = field(default_factory=list)
    # Its dependencies are listed elsewhere, nearer the root.
    is_repeated: bool = False


def of(graph: ModuleGraph) -> Node:
    if graph.reads_workspace_file():
        raise UserError("this workspace has no modules: it declares its repositories in WORKSPACE")
    members, root = graph.members, Node(_ROOT, graph.root().name, graph.root().version)
    pending, seen = [("", root)], set[str]()
    for canonical, node in pending:
        for request in sorted((members.module(canonical) or Module()).dependencies.values()):
            inner = members.root.namer().of_module(request.name)
            if not inner:
                child = Node(_ROOT, root.name, root.version, is_repeated=True)
            elif members.root.provides(request.name):
                child = Node(f"{request.name}@_", request.name, "", ["built in"])
            else:
                child = _node(members, request.name, request.version)
                child.is_repeated = inner in seen
                pending += [] if inner in seen else [(inner, child)]
                seen.add(inner)
            node.dependencies.append(child)
    return root


def _node(members: Members, name: str, asked: str) -> Node:
    resolver = members.resolver
    version = resolver.version(name)
    node = Node(f"{name}@{version or '_'}", name, version)
    if resolver.is_overridden(name) or members.is_local(name):
        node.notes.append("overridden")
    elif asked != version:
        node.notes.append(f"asked for {asked or 'no version'}")
    if members.module(members.root.namer().of_module(name)) is None:
        node.notes.append("has no MODULE.bazel" if resolver.is_overridden(name) else "in no registry")
    return node


def _text(root: Node) -> str:
    def lines(node: Node, indent: str) -> Iterator[str]:
        for child in node.dependencies:
            branch, below = ("└───", "    ") if child is node.dependencies[-1] else ("├───", "│   ")
            notes = [*child.notes, "*"] if child.is_repeated else child.notes
            yield indent + branch + child.key + "".join(f" ({note})" for note in notes)
            yield from lines(child, indent + below)

    return "\n".join([f"{_ROOT} ({root.name}@{root.version or '_'})", *lines(root, "")])


def _json(root: Node) -> str:
    def fields(node: Node) -> dict[str, Any]:
        known = {"key": node.key, "name": node.name, "version": node.version, "notes": node.notes}
        if node.is_repeated:
            return known | {"unexpanded": True}
        return known | {"dependencies": [fields(child) for child in node.dependencies]}

    return json.dumps(fields(root), indent=2)


def _dot(root: Node) -> str:
    nodes = [root]
    for node in nodes:
        nodes += node.dependencies
    edges = [f'  "{node.key}" -> "{child.key}"' for node in nodes for child in node.dependencies]
    return "\n".join(["digraph modules {", f'  "{_ROOT}"', *edges, "}"])


FORMATS: dict[str, Callable[[Node], str]] = {"text": _text, "json": _json, "graph": _dot}
