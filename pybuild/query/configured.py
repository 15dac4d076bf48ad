"""The graph of analyzed targets: the branches that were chosen, with their tools and toolchains."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.aspects import Applied
from pybuild.analysis.core_rules import matches_tags
from pybuild.analysis.request import Request, goal_of
from pybuild.api.configuration import NO_CONFIGURATION, Configuration
from pybuild.api.depset import depset
from pybuild.api.label import Label
from pybuild.api.providers import AnalysisFailureInfo
from pybuild.api.rule import Definition, Rule
from pybuild.api.select import Select
from pybuild.api.target import Dependencies, Target
from pybuild.errors import UserError, first_few
from pybuild.loading.loader import MissingFile
from pybuild.loading.patterns import parse_pattern
from pybuild.query.evaluation import Evaluator
from pybuild.query.targets import TargetGraph, package_groups

_SHOWN_DIGITS = 7
_CONSTRAINTS = "target_compatible_with"


class Configured(NamedTuple):
    label: Label
    # Its configuration's. A source file and a package group have none.
    checksum: str

    @classmethod
    def of(cls, target: Target) -> "Configured":
        own = target.alias or target
        return cls(own.label, own.configuration.checksum if own.configuration else "")


class _Edge(NamedTuple):
    target: Target
    implicit: bool = False
    # --notool_deps does not stop at a toolchain.
    is_toolchain: bool = False


class ConfiguredGraph:
    """It holds the universe: what `analyze` was asked for, and all that that depends on."""

    def __init__(self, analyzer: Analyzer, declared: TargetGraph) -> None:
        self.declared = declared
        self._analyzer = analyzer
        self._get = analyzer.engine.get
        self._warn = analyzer.loader.repositories.services.events.warning
        self._following = declared.following
        self.roots: set[Configured] = set()
        self.requested: set[str] = set()
        self._targets: dict[Configured, Target] = {}
        self._with_aspects: dict[Configured, Target] = {}
        self._by_label: dict[Label, list[Configured]] = {}
        self._edges: dict[Configured, list[Configured]] = {}
        self._aspects: dict[Configured, dict[Applied, None]] = {}

    def analyze(self, request: Request, configurations: list[Configuration]) -> list[Target]:
        """Unlike a build, it takes in targets that are `manual` or incompatible."""
        parser = self._analyzer.loader.repositories.parser("", request.folder)
        patterns = tuple(parse_pattern(text, parser) for text in request.patterns)
        matches = self._get(self._analyzer.patterns.expand, patterns, True)
        for error in matches.errors:
            self.declared.fail(error)
        roots = []
        for label, named in matches.labels.items():
            for configuration in configurations if self._is_wanted(label, request) else ():
                try:
                    roots.append(self._get(self._analyzer.configured, label, configuration))
                except UserError as error:
                    if not named and self._is_manual(label):
                        # Macros declare such targets, as a wheel's `.publish`, that are not meant to analyze.
                        self._warn(f"{label} is left out: it is tagged manual, and its analysis fails")
                    elif named or not isinstance(error, MissingFile):
                        self.declared.fail(error)
        # A target that has no use for the typed target is analyzed without it.
        self.requested = {
            c.checksum for each in configurations for c in (each, each.changed({"target": None}))
        }
        self.roots = set(map(Configured.of, roots))
        self._add(roots)
        return roots

    def _is_manual(self, label: Label) -> bool:
        with contextlib.suppress(UserError):
            return "manual" in (self.declared.attribute(label, "tags") or ())
        return False

    def add_aspects(self, targets: list[Target]) -> None:
        """Takes what the aspects of the command line made of the requested targets."""
        self._with_aspects = {Configured.of(target): target for target in targets if target.aspects}
        self._add(targets)

    def _add(self, targets: Iterable[Target]) -> None:
        pending = list(targets)
        for target in pending:
            for applied in self._unseen(target.aspects):
                pending += (edge.target for edge in self._of_aspect(applied))
            if (node := Configured.of(target)) in self._targets:
                continue
            own = target.alias or target
            if target.aspects and not own.is_file:
                target = self._get(self._analyzer.with_configuration, own.label, own.configuration)
            self._targets[node] = target
            self._by_label.setdefault(node.label, []).append(node)
            edges = list(self._edges_of(target))
            followed = (Configured.of(edge.target) for edge in edges if self._follows(own, edge))
            self._edges[node] = list(dict.fromkeys(followed))
            pending += (edge.target for edge in edges)

    def target(self, node: Configured) -> Target:
        return self._targets[node]

    def aspects(self, node: Configured) -> Iterable[Applied]:
        return self._aspects.get(node, ())

    def files(self, nodes: list[Configured], groups: tuple[str, ...]) -> list[str]:
        """What a build would list as its result. An output group whose name starts with `_` is hidden."""
        shown = tuple(name for name in groups if not name.lstrip("+").startswith("_"))
        if any(name.startswith("_") for name in groups):
            # Having no sign, it takes the place of the usual group.
            shown = ("-default", *shown)
        targets = (self._with_aspects.get(node) or self._targets[node] for node in nodes)
        files = depset(
            transitive=[goal_of(target, shown).shown for target in targets if target.tests is None]
        )
        return list(dict.fromkeys(file.path for file in files.to_list()))

    def name(self, node: Configured) -> str:
        return f"{self.declared.name(node.label)} ({node.checksum[:_SHOWN_DIGITS] or 'null'})"

    def label(self, node: Configured) -> Label:
        return node.label

    def nodes(self, labels: Iterable[Label]) -> set[Configured]:
        return {node for label in labels for node in self._by_label.get(label, ())}

    def sorted(self, nodes: Iterable[Configured]) -> list[Configured]:
        return sorted(nodes, key=lambda node: (node.label.handle_prefix(), node.checksum))

    def dependencies(self, node: Configured) -> list[Configured]:
        return self._edges[node]

    def written(self, node: Configured) -> dict[str, Any]:
        written = self.declared.written(node.label)
        return {name: self._chosen(node, name, value) for name, value in written.items()}

    def attribute(self, node: Configured, name: str) -> Any:
        return self._chosen(node, name, self.declared.attribute(node.label, name))

    def labels(self, node: Configured, name: str) -> list[Configured]:
        own = self._own(node)
        if name in own.dependencies and not own.is_file:
            return [Configured.of(target) for _, target, _ in own.dependencies[name]]
        rule = self.declared.declaration(node.label)
        if not isinstance(rule, Rule) or name not in rule.kind.attributes:
            return []
        named = self.nodes(x for x in rule.kind.attributes[name].labels(self.attribute(node, name)))
        return [other for other in named if other.checksum in (node.checksum, "")]

    def tests(self, node: Configured) -> set[Configured]:
        target = self._targets[node]
        members = (target,) if target.tests is None else target.tests
        return {Configured.of(through_aliases(member)) for member in members if member.is_test}

    def is_tool(self, node: Configured) -> bool:
        return _is_tool(self._own(node))

    def _own(self, node: Configured) -> Target:
        return self._targets[node].alias or self._targets[node]

    def _chosen(self, node: Configured, name: str, value: Any) -> Any:
        own = self._own(node)
        if own.is_file or name not in own.chosen:
            return value
        if name == "features":
            # What was chosen starts with those of the package.
            inherited = self.declared.package(node.label).defaults.get(name, ())
            return own.chosen[name][len(inherited) :]
        return own.chosen[name]

    def _is_wanted(self, label: Label, request: Request) -> bool:
        if not request.build_tag_filters:
            return True
        rule = self.declared.declaration(label)
        if not isinstance(rule, Rule):
            return True
        return matches_tags(rule, list(request.build_tag_filters), any_will_do=True)

    def _unseen(self, results: Iterable[Applied]) -> Iterator[Applied]:
        """Notes these, and all below them, as aspects of their targets."""
        pending = list(results)
        for applied in pending:
            known = self._aspects.setdefault(Configured.of(applied.target), {})
            if applied not in known:
                known[applied] = None
                pending += applied.below
                yield applied

    def _follows(self, target: Target, edge: _Edge) -> bool:
        if edge.implicit and not self._following.implicit:
            return False
        other = edge.target.alias or edge.target
        if self._following.tools or edge.is_toolchain or not other.configuration:
            return True
        return _is_tool(target) == _is_tool(other)

    def _edges_of(self, target: Target) -> Iterator[_Edge]:
        own = target.alias or target
        rule, configuration = own.rule, own.configuration
        if not (rule and configuration):
            # A source file or a package group.
            yield from (_Edge(self._group(x), implicit=True) for x in self.declared.dependencies(own.label))
            return
        groups = map(self._group, package_groups(own.visibility))
        yield from (
            _Edge(group, implicit=not own.is_file and "visibility" not in rule.values) for group in groups
        )
        if own.is_file:
            yield _Edge(self._get(self._analyzer.with_configuration, rule.label, configuration))
            return
        yield from _listed(own.dependencies, rule.values)
        yield from (_Edge(target.actual),) if target.actual else ()
        yield from map(_Edge, own.tests or ()) if "tests" not in own.dependencies else ()
        if AnalysisFailureInfo in own.providers:
            return
        conditions = [
            x for value in rule.values.values() if isinstance(value, Select) for x in value.conditions()
        ]
        for label in (*conditions, *own.chosen.get(_CONSTRAINTS, rule.value(_CONSTRAINTS))):
            yield _Edge(self._get(self._analyzer.configured, label, configuration))
        if not own.incompatible:
            yield from self._toolchains(rule.kind, configuration)
            yield from self._of_requested_aspects(own)

    def _of_requested_aspects(self, target: Target) -> Iterator[_Edge]:
        """What an aspect needs counts for the rule that asks for it."""
        pending = [
            a for entries in target.dependencies.values() for _, each, _ in entries for a in each.aspects
        ]
        seen = set(pending)
        for applied in pending:
            yield from self._of_aspect(applied)
            pending += (below for below in applied.below if below not in seen)
            seen.update(applied.below)

    def _of_aspect(self, applied: Applied) -> Iterator[_Edge]:
        yield from _listed(applied.dependencies, {})
        yield from self._toolchains(applied.application.aspect, applied.configuration)

    def _toolchains(self, definition: Definition, configuration: Configuration) -> Iterator[_Edge]:
        for required in definition.toolchains:
            for function in (self._analyzer.configured, self._analyzer.toolchains.chosen):
                if found := self._get(function, required.toolchain_type, configuration):
                    yield _Edge(found, implicit=True, is_toolchain=True)

    def _group(self, label: Label) -> Target:
        group: Target = self._get(self._analyzer.configured, label, NO_CONFIGURATION)
        return group


class ConfiguredEvaluator(Evaluator[Configured]):
    _graph: ConfiguredGraph

    def config(self, nodes: set[Configured], wanted: str) -> set[Configured]:
        graph = self._graph
        tests = {
            "target": lambda node: node in graph.roots or node.checksum in graph.requested,
            "null": lambda node: not node.checksum,
            "anyexec": graph.is_tool,
        }
        holds = tests.get(wanted, lambda node: node.checksum.startswith(wanted))
        found = set(filter(holds, graph.nodes(self._labels(nodes))))
        if nodes and not found:
            hint = f"the targets are: {first_few([graph.name(node) for node in graph.sorted(nodes)], 5)}"
            raise UserError(f"config(): no target is in the configuration '{wanted}'", hint=hint)
        if wanted not in tests and len({node.checksum for node in found}) > 1:
            raise UserError(f"config(): the ids of several configurations start with '{wanted}'")
        return found


def through_aliases(target: Target) -> Target:
    while target.actual:
        target = target.actual
    return target


def _is_tool(target: Target) -> bool:
    return bool(target.configuration and target.configuration.is_tool_configuration())


def _listed(dependencies: Dependencies, written: dict[str, Any]) -> Iterator[_Edge]:
    for name, entries in dependencies.items():
        yield from (_Edge(target, implicit=name not in written) for _, target, _ in entries)
