"""Gives a parsed query its value, a set of labels."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import networkx as nx

from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.api.select import Branches, Select
from pybuild.query.syntax import Call, Chain, Expression, Let, Literal, Variable
from pybuild.query.targets import TargetGraph

Labels = set[Label]
_OPERATIONS: dict[str, Callable[[Labels, Labels], Labels]] = {
    "+": operator.ior,
    "-": operator.isub,
    "^": operator.iand,
}
# Each select in a sum multiplies the values that it may have.
_MAX_COMBINATIONS = 1024


def reach(
    start: Iterable[Label], neighbours: Callable[[Label], Iterable[Label]], depth: int | None = None
) -> Labels:
    found = set(start)
    frontier = set(found)
    for _ in itertools.count() if depth is None else range(depth):
        frontier = {label for member in sorted(frontier) for label in neighbours(member)} - found
        if not frontier:
            break
        found |= frontier
    return found


def subgraph(targets: TargetGraph, labels: Labels) -> "nx.DiGraph[Label]":
    """Edges lead from a target to what it needs. They are in order, so that answers are repeatable."""
    graph: nx.DiGraph[Label] = nx.DiGraph()
    graph.add_nodes_from(sorted(labels, key=Label.handle_prefix))
    graph.add_edges_from([(a, b) for a in graph for b in targets.dependencies(a) if b in labels])
    return graph


class Evaluator:
    """Each function of the language is the method of that name."""

    def __init__(self, targets: TargetGraph) -> None:
        self._targets = targets
        # What `somepath` found last, from its start to its end.
        self.path: list[Label] = []

    def evaluate(self, expression: Expression, variables: dict[str, Labels]) -> Labels:
        match expression:
            case Literal(patterns):
                return {label for pattern in patterns for label in self._targets.matching(pattern)}
            case Variable(name):
                return set(variables[name])
            case Let(name, value, body):
                return self.evaluate(body, variables | {name: self.evaluate(value, variables)})
            case Chain(first, rest):
                labels = self.evaluate(first, variables)
                for sign, operand in rest:
                    labels = _OPERATIONS[sign](labels, self.evaluate(operand, variables))
                return labels
            case Call(function, arguments):
                values = [self.evaluate(a, variables) if isinstance(a, Expression) else a for a in arguments]
                return set(getattr(self, function)(*values))

    def deps(self, labels: Labels, depth: int | None = None) -> Labels:
        return reach(labels, self._targets.dependencies, depth)

    def rdeps(self, universe: Labels, labels: Labels, depth: int | None = None) -> Labels:
        graph = subgraph(self._targets, self.deps(universe))
        return reach(labels.intersection(graph), graph.predecessors, depth)

    def allpaths(self, starts: Labels, ends: Labels) -> Labels:
        return self.rdeps(starts, ends)

    def somepath(self, starts: Labels, ends: Labels) -> list[Label]:
        graph: nx.DiGraph[Any] = subgraph(self._targets, self.deps(starts))
        graph.add_nodes_from(("start", "end"))
        graph.add_edges_from(("start", label) for label in sorted(starts))
        graph.add_edges_from((label, "end") for label in sorted(ends))
        try:
            self.path = nx.shortest_path(graph, "start", "end")[1:-1]
        except nx.NetworkXNoPath:
            self.path = []
        return self.path

    def same_pkg_direct_rdeps(self, labels: Labels) -> Iterator[Label]:
        for sibling in self.siblings(labels):
            needed = labels.intersection(self._targets.dependencies(sibling))
            if any(map(sibling.shares_package_with, needed)):
                yield sibling

    def siblings(self, labels: Labels) -> Labels:
        packages = set(map(self._targets.package, labels))
        return {target.label for package in packages for target in package.targets.values()}

    def some(self, labels: Labels, count: int = 1) -> list[Label]:
        return sorted(labels)[:count]

    def kind(self, pattern: re.Pattern[str], labels: Labels) -> Labels:
        return {label for label in labels if pattern.search(self._targets.kind(label))}

    def filter(self, pattern: re.Pattern[str], labels: Labels) -> Labels:
        return {label for label in labels if pattern.search(str(label))}

    def attr(self, name: str, pattern: re.Pattern[str], labels: Labels) -> Iterator[Label]:
        for rule in self._rules(labels):
            if name in rule.kind.attributes:
                value = list(rule.visibility) if name == "visibility" else self._targets.value(rule, name)
                if any(pattern.search(_text(possible)) for possible in _possible_values(value)):
                    yield rule.label

    def labels(self, name: str, labels: Labels) -> Labels:
        return {label for rule in self._rules(labels) for label in self._targets.labels(rule, name)}

    def tests(self, labels: Labels) -> Labels:
        return {test for label in labels for test in self._targets.tests(label)}

    def visible(self, viewers: Labels, labels: Labels) -> Labels:
        packages = {viewer.same_package_label("BUILD") for viewer in viewers}
        return {label for label in labels if all(self._targets.is_visible(label, p) for p in packages)}

    def buildfiles(self, labels: Labels) -> Labels:
        files = reach(map(self._targets.build_file, labels), self._targets.loads)
        return files | set(map(self._targets.build_file, files))

    def loadfiles(self, labels: Labels) -> Labels:
        build_files = set(map(self._targets.build_file, labels))
        return reach(build_files, self._targets.loads) - build_files

    def _rules(self, labels: Labels) -> list[Rule]:
        return [rule for rule in map(self._targets.declaration, labels) if isinstance(rule, Rule)]


def _possible_values(value: Any) -> Iterator[Any]:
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
