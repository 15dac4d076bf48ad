"""Queries over analyzed targets, whose answer is actions."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.applications import Application
from pybuild.api.action import Action
from pybuild.api.args import Expander
from pybuild.api.configuration import Configuration
from pybuild.api.rule import Rule
from pybuild.errors import ExitCode, UserError
from pybuild.execution.keys import recipe
from pybuild.query import syntax
from pybuild.query.configured import Configured, ConfiguredEvaluator, ConfiguredGraph, through_aliases

_FILTERS: dict[str, Callable[[Action], Iterable[str]]] = {
    "mnemonic": lambda action: [action.mnemonic],
    "inputs": lambda action: (file.path for file in action.inputs.to_list()),
    "outputs": lambda action: (file.path for file in action.output_files),
}
_FUNCTIONS = {**syntax.FUNCTIONS, **syntax.CONFIGURED_FUNCTIONS, **dict.fromkeys(_FILTERS, "re")}


class Owned(NamedTuple):
    action: Action
    rule: Rule
    configuration: Configuration
    # The aspect that registered it, if the rule did not.
    aspect: Application | None = None


class Included(NamedTuple):
    """The parts of each action that are shown."""

    artifacts: bool
    commandline: bool
    param_files: bool
    file_write_contents: bool


class ActionQuery:
    def __init__(self, text: str) -> None:
        self.targets = syntax.parse(text, _FUNCTIONS)
        self._filters: list[tuple[str, re.Pattern[str]]] = []
        while isinstance(self.targets, syntax.Call) and self.targets.function in _FILTERS:
            self._filters.append((self.targets.function, self.targets.arguments[0]))
            self.targets = self.targets.arguments[1]
        for part in syntax.parts(self.targets):
            if isinstance(part, syntax.Call) and part.function in _FILTERS:
                problem = f"{part.function}() gives actions, so it must be outside all functions of targets"
                raise UserError(problem, exit_code=ExitCode.BAD_COMMAND_LINE)

    def answer(self, analyzer: Analyzer, graph: ConfiguredGraph, with_aspects: bool) -> list[Owned]:
        found: dict[Action, Owned] = {}
        for node in ConfiguredEvaluator(graph).answer(self.targets):
            for owned in _actions_of(node, analyzer, graph):
                if (with_aspects or not owned.aspect) and self._admits(owned.action):
                    found.setdefault(owned.action, owned)
        return sorted(found.values(), key=lambda owned: owned.action.owner.handle_prefix())

    def _admits(self, action: Action) -> bool:
        return all(any(map(pattern.fullmatch, _FILTERS[name](action))) for name, pattern in self._filters)


def _actions_of(node: Configured, analyzer: Analyzer, graph: ConfiguredGraph) -> Iterator[Owned]:
    target = graph.target(node)
    # An alias and a generated file have no actions. One that was asked for stands for what makes it.
    if (target.alias or target.is_file) and node not in graph.roots:
        return
    target = through_aliases(target)
    if not (target.rule and target.configuration) or target.incompatible:
        return
    if target.is_file:
        actions = [file.action for file in target.files.to_list()]
    else:
        tree = target.files_to_run.tree
        runs = analyzer.test_runs.of(target) if target.is_test else ()
        actions = [*target.actions, *([tree.action] if tree else ()), *runs]
    yield from (Owned(action, target.rule, target.configuration) for action in actions)
    for applied in graph.aspects(Configured.of(target)):
        for action in applied.actions:
            yield Owned(action, target.rule, applied.configuration, applied.application)


def expander(call: Callable[..., Any]) -> Expander:
    """What a generated directory holds is not known before the build, so it is shown as `<directory>/*`."""
    return Expander(lambda _: ["*"], call)


def describe(action: Action, owner: str, expander: Expander, included: Included) -> dict[str, Any]:
    made = recipe(action, expander)
    entry = {
        "description": action.description,
        "mnemonic": action.mnemonic,
        "target": owner,
        "configuration": action.path.split("/")[1],
        "inputs": included.artifacts and sorted({file.path for file in action.inputs.to_list()}),
        "outputs": included.artifacts and list(made["outputs"]),
        "environment": made.get("env"),
        "requirements": sorted(getattr(action, "requirements", ())),
        "arguments": included.commandline and made.get("argv"),
        "parameter_files": included.param_files and made.get("files"),
        "content": included.file_write_contents and made.get("content"),
        "substitutions": made.get("substitutions"),
    }
    return {name: value for name, value in entry.items() if value or (name == "inputs" and value == [])}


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
