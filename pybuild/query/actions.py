"""Queries over analyzed targets, whose answer is actions."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import networkx as nx

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.request import Analysis, Request
from pybuild.api.action import Action
from pybuild.api.args import Expander
from pybuild.api.depset import Depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.target import Target
from pybuild.errors import ExitCode, UserError
from pybuild.execution.keys import recipe
from pybuild.query import syntax
from pybuild.query.evaluation import Evaluator
from pybuild.query.targets import TargetGraph

_FILTERS: dict[str, Callable[[Action], Iterable[str]]] = {
    "mnemonic": lambda action: [action.mnemonic],
    "inputs": lambda action: (file.path for file in action.inputs.to_list()),
    "outputs": lambda action: (file.path for file in action.output_files),
}


class _AnalyzedGraph(TargetGraph):
    """Only the branches that the configuration chose, with the tools and toolchains that it resolved."""

    def __init__(self, analyzer: Analyzer, folder: str, roots: list[Target]) -> None:
        super().__init__(analyzer, folder)
        self.actions: dict[str, Action] = {}
        self._needs: dict[Label, set[Label]] = {}
        pending, seen = list(roots), set(roots)
        for target in pending:
            declared = target.alias or target
            needs = self._needs.setdefault(declared.label, set())
            runs = analyzer.test_runs.of(target) if target.is_test and not target.incompatible else ()
            self.actions |= {action.path: action for action in (*target.actions, *runs)}
            direct = [entry[:2] for entries in declared.dependencies.values() for entry in entries]
            if target.actual:
                direct = [(_name_of(target.actual), target.actual)]
            elif target.is_file and target.rule and target.configuration:
                maker = analyzer.engine.get(
                    analyzer.with_configuration, target.rule.label, target.configuration
                )
                direct = [(maker.label, maker)]
            for label, dependency in direct:
                needs.add(label)
                if dependency not in seen:
                    seen.add(dependency)
                    pending.append(dependency)
        self._add_toolchains()

    def dependencies(self, label: Label) -> list[Label]:
        return sorted(self._needs.get(label, ()))

    def _add_toolchains(self) -> None:
        """A target does not list its toolchains, but its actions read what they make."""
        graph: nx.DiGraph[Any] = nx.DiGraph()
        pending: list[Action | Depset] = list(self.actions.values())
        graph.add_nodes_from(pending)
        others: dict[Label, list[Action]] = {}
        for reader in pending:
            for child in (
                reader.children if isinstance(reader, Depset) else (reader.required, reader.prunable)
            ):
                if (source := child.action if isinstance(child, File) else child) is None:
                    continue
                if source not in graph:
                    pending.append(source)
                    if isinstance(source, Action) and self.actions.setdefault(source.path, source) is source:
                        others.setdefault(source.owner, []).append(source)
                graph.add_edge(source, reader)
        for owner, actions in others.items():
            for layer in nx.bfs_layers(graph, actions):
                for reader in layer:
                    if isinstance(reader, Action) and reader.owner is not owner:
                        self._needs.setdefault(reader.owner, set()).add(owner)


def find_actions(
    text: str, analyzer: Analyzer, request: Request, analyze: Callable[[Request], Analysis]
) -> list[Action]:
    expression = syntax.parse(text, {**syntax.FUNCTIONS, **dict.fromkeys(_FILTERS, "re")})
    filters: list[tuple[str, re.Pattern[str]]] = []
    while isinstance(expression, syntax.Call) and expression.function in _FILTERS:
        filters.append((expression.function, expression.arguments[0]))
        expression = expression.arguments[1]
    patterns: list[str] = []
    for part in syntax.parts(expression):
        if isinstance(part, syntax.Call) and part.function in _FILTERS:
            problem = f"{part.function}() gives actions, so it must be outside all functions of targets"
            raise UserError(problem, exit_code=ExitCode.BAD_COMMAND_LINE)
        patterns += part.patterns if isinstance(part, syntax.Literal) else ()
    analysis = analyze(request._replace(patterns=tuple(patterns)))
    if analysis.errors:
        raise analysis.errors[0]
    graph = _AnalyzedGraph(analyzer, request.folder, [goal.target for goal in analysis.goals])
    labels = Evaluator(graph).evaluate(expression, {})
    # An alias and a generated file have no actions of their own.
    targets = [goal.target for goal in analysis.goals if _name_of(goal.target) in labels]
    owners = labels | {target.label for target in targets}
    makers = {file.action for target in targets if target.is_file for file in target.files.to_list()}
    found = [
        action
        for action in graph.actions.values()
        if (action.owner in owners or action in makers)
        and all(any(map(pattern.fullmatch, _FILTERS[name](action))) for name, pattern in filters)
    ]
    return sorted(found, key=lambda action: action.owner.handle_prefix())


def _name_of(target: Target) -> Label:
    return (target.alias or target).label


def describe(action: Action, call: Callable[..., Any]) -> dict[str, Any]:
    """What a generated directory holds is not known before the build, so it is shown as `<directory>/*`."""
    made = recipe(action, Expander(lambda _: ["*"], call))
    inputs = action.inputs.to_list()
    entry = {
        "description": action.description,
        "mnemonic": action.mnemonic,
        "target": str(action.owner),
        "configuration": action.path.split("/")[1],
        "inputs": sorted({file.path for file in inputs}),
        "outputs": list(made["outputs"]),
        "environment": made.get("env"),
        "requirements": sorted(getattr(action, "requirements", ())),
        "arguments": made.get("argv"),
        "parameter_files": made.get("files"),
        "content": made.get("content"),
        "substitutions": made.get("substitutions"),
    }
    return {name: value for name, value in entry.items() if value or name == "inputs"}


def as_text(entry: dict[str, Any]) -> Iterator[str]:
    yield f"action '{entry['description']}'"
    for name, value in entry.items():
        heading = f"  {name.replace('_', ' ').capitalize()}:"
        if name == "arguments":
            yield f"  Command Line: {shlex.join(value)}"
        elif isinstance(value, dict):
            yield f"{heading} [{', '.join(f'{key}={shlex.quote(text)}' for key, text in value.items())}]"
        elif isinstance(value, list):
            yield f"{heading} [{', '.join(value)}]"
        elif name != "description":
            yield f"{heading} {value!r}" if name == "content" else f"{heading} {value}"
    yield ""
