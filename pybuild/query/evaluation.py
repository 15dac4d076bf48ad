"""Gives a parsed query its value, a set of targets."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeVar

import networkx as nx

from pybuild.api.label import Label
from pybuild.api.select import Branches, Select
from pybuild.query.syntax import Call, Chain, Expression, Let, Literal, Variable
from pybuild.query.targets import TargetGraph

# A label, or a label in a configuration.
Node = TypeVar("Node", bound=Any)
_OPERATIONS: dict[str, Callable[[set[Any], set[Any]], set[Any]]] = {
    "+": operator.ior,
    "-": operator.isub,
    "^": operator.iand,
}
# Each select in a sum multiplies the values that it may have.
_MAX_COMBINATIONS = 1024


class Graph(Protocol[Node]):
    @property
    def declared(self) -> TargetGraph: ...

    @property
    def name(self) -> Callable[[Node], str]: ...

    def label(self, node: Node, /) -> Label: ...

    def nodes(self, labels: Iterable[Label], /) -> set[Node]: ...

    def sorted(self, nodes: Iterable[Node], /) -> list[Node]: ...

    def dependencies(self, node: Node, /) -> list[Node]: ...

    def written(self, node: Node, /) -> dict[str, Any]: ...

    def attribute(self, node: Node, name: str, /) -> Any: ...

    def labels(self, node: Node, name: str, /) -> list[Node]: ...

    def tests(self, node: Node, /) -> set[Node]: ...


def reach(
    start: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]], depth: int | None = None
) -> set[Node]:
    found = set(start)
    frontier = set(found)
    for _ in itertools.count() if depth is None else range(depth):
        frontier = {node for member in sorted(frontier) for node in neighbours(member)} - found
        if not frontier:
            break
        found |= frontier
    return found


def subgraph(targets: Graph[Node], nodes: set[Node]) -> "nx.DiGraph[Node]":
    """Edges lead from a target to what it needs. They are in order, so that answers are repeatable."""
    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_nodes_from(targets.sorted(nodes))
    graph.add_edges_from([(a, b) for a in graph for b in targets.dependencies(a) if b in nodes])
    return graph


class Evaluator(Generic[Node]):
    """Each function of the language is the method of that name."""

    def __init__(self, graph: Graph[Node]) -> None:
        self._graph = graph
        self._declared = graph.declared
        # What `somepath` found last, from its start to its end.
        self._path: list[Node] = []

    def answer(self, expression: Expression) -> list[Node]:
        nodes = self.evaluate(expression, {})
        return self._path if is_path(expression) else self._graph.sorted(nodes)

    def evaluate(self, expression: Expression, variables: dict[str, set[Node]]) -> set[Node]:
        match expression:
            case Literal(patterns):
                return self._graph.nodes(x for pattern in patterns for x in self._declared.matching(pattern))
            case Variable(name):
                return set(variables[name])
            case Let(name, value, body):
                return self.evaluate(body, variables | {name: self.evaluate(value, variables)})
            case Chain(first, rest):
                nodes = self.evaluate(first, variables)
                for sign, operand in rest:
                    nodes = _OPERATIONS[sign](nodes, self.evaluate(operand, variables))
                return nodes
            case Call(function, arguments):
                values = [self.evaluate(a, variables) if isinstance(a, Expression) else a for a in arguments]
                return set(getattr(self, function)(*values))

    def deps(self, nodes: set[Node], depth: int | None = None) -> set[Node]:
        return reach(nodes, self._graph.dependencies, depth)

    def rdeps(self, universe: set[Node], nodes: set[Node], depth: int | None = None) -> set[Node]:
        graph = subgraph(self._graph, self.deps(universe))
        return reach(nodes.intersection(graph), graph.predecessors, depth)

    def allpaths(self, starts: set[Node], ends: set[Node]) -> set[Node]:
        return self.rdeps(starts, ends)

    def somepath(self, starts: set[Node], ends: set[Node]) -> list[Node]:
        graph: nx.DiGraph[Any] = subgraph(self._graph, self.deps(starts))
        graph.add_nodes_from(("start", "end"))
        graph.add_edges_from(("start", node) for node in self._graph.sorted(starts))
        graph.add_edges_from((node, "end") for node in self._graph.sorted(ends))
        try:
            self._path = nx.shortest_path(graph, "start", "end")[1:-1]
        except nx.NetworkXNoPath:
            self._path = []
        return self._path

    def same_pkg_direct_rdeps(self, nodes: set[Node]) -> Iterator[Node]:
        for sibling in self.siblings(nodes):
            needed = self._labels(nodes.intersection(self._graph.dependencies(sibling)))
            if any(map(self._graph.label(sibling).shares_package_with, needed)):
                yield sibling

    def siblings(self, nodes: set[Node]) -> set[Node]:
        packages = set(map(self._declared.package, self._labels(nodes)))
        return self._graph.nodes(target.label for package in packages for target in package.targets.values())

    def some(self, nodes: set[Node], count: int = 1) -> list[Node]:
        return self._graph.sorted(nodes)[:count]

    def kind(self, pattern: re.Pattern[str], nodes: set[Node]) -> set[Node]:
        return self._where(nodes, lambda label: pattern.search(self._declared.kind(label)))

    def filter(self, pattern: re.Pattern[str], nodes: set[Node]) -> set[Node]:
        return self._where(nodes, lambda label: pattern.search(str(label)))

    def attr(self, name: str, pattern: re.Pattern[str], nodes: set[Node]) -> Iterator[Node]:
        for node in nodes:
            values = possible_values(self._graph.attribute(node, name))
            if any(pattern.search(_text(value)) for value in values):
                yield node

    def labels(self, name: str, nodes: set[Node]) -> set[Node]:
        return {named for node in nodes for named in self._graph.labels(node, name)}

    def tests(self, nodes: set[Node]) -> set[Node]:
        return {test for node in nodes for test in self._graph.tests(node)}

    def visible(self, viewers: set[Node], nodes: set[Node]) -> set[Node]:
        packages = {viewer.same_package_label("BUILD") for viewer in self._labels(viewers)}
        return self._where(nodes, lambda label: all(self._declared.is_visible(label, p) for p in packages))

    def buildfiles(self, nodes: set[Node]) -> set[Node]:
        files = reach(map(self._declared.build_file, self._labels(nodes)), self._declared.loads)
        return self._graph.nodes(files | set(map(self._declared.build_file, files)))

    def loadfiles(self, nodes: set[Node]) -> set[Node]:
        build_files = set(map(self._declared.build_file, self._labels(nodes)))
        return self._graph.nodes(reach(build_files, self._declared.loads) - build_files)

    def _labels(self, nodes: set[Node]) -> set[Label]:
        return set(map(self._graph.label, nodes))

    def _where(self, nodes: set[Node], holds: Callable[[Label], object]) -> set[Node]:
        return {node for node in nodes if holds(self._graph.label(node))}


def is_path(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function == "somepath"


def possible_values(value: Any) -> Iterator[Any]:
    if not isinstance(value, Select):
        yield from () if value is None else (value,)
        return
    choices = [part.values.values() if isinstance(part, Branches) else (part,) for part in value.parts]
    for index, combination in enumerate(itertools.product(*choices)):
        if index == _MAX_COMBINATIONS:
            yield from value.alternatives()
            return
        if parts := [part for part in combination if part is not None]:
            *_, total = itertools.accumulate(parts, operator.or_ if type(parts[0]) is dict else operator.add)
            yield total


def _text(value: Any) -> str:
    """As Bazel spells a value for `attr`."""
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_text(key)}={_text(item)}" for key, item in value.items()) + "}"
    return str(int(value) if isinstance(value, bool) else value)
