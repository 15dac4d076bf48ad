"""`--output=build`: each rule as a BUILD file would call it, with macros, globs and variables expanded."""

from collections.abc import Callable, Iterator
from typing import Any

from pybuild.api.label import Label
from pybuild.api.rule import OutputFile, Rule
from pybuild.api.select import DEFAULT_CONDITION, Branches, Select
from pybuild.query.attributes import in_order
from pybuild.query.evaluation import Graph, Node
from pybuild.starlark.display import starlark_repr


def as_build(graph: Graph[Node], nodes: list[Node]) -> Iterator[str]:
    """A generated file stands for its rule. A rule that is the same in two configurations is shown once."""
    declared = graph.declared
    shown: set[str] = set()
    for node in nodes:
        rule = declared.declaration(graph.label(node))
        if isinstance(rule, OutputFile):
            node = next(other for other in graph.dependencies(node) if graph.label(other) is rule.rule)
            rule = declared.declaration(rule.rule)
        if not isinstance(rule, Rule):
            continue
        values = in_order(rule, graph.written(node))
        location = declared.location(rule.label)
        lines = [
            f"# {location}",
            f"{rule.kind.name}(",
            *(f"  {name} = {_source(value, declared.name)}," for name, value in values.items()),
            ")",
            f"# Rule {rule.label.name} instantiated at (most recent call last):",
            f"#   {location} in <toplevel>",
            "",
        ]
        if (text := "\n".join(lines)) not in shown:
            shown.add(text)
            yield text


def _source(value: Any, name: Callable[[Label], str]) -> str:
    match value:
        case Label():
            return starlark_repr(str(value) if value is DEFAULT_CONDITION else name(value))
        case Select():
            sign = " | " if any(isinstance(each, dict) for each in value.alternatives()) else " + "
            return sign.join(_source(part, name) for part in value.parts)
        case Branches():
            return f"select({_source(value.values, name)})"
        case dict():
            return "{" + ", ".join(f"{_source(k, name)}: {_source(v, name)}" for k, v in value.items()) + "}"
        case list():
            return f"[{', '.join(_source(item, name) for item in value)}]"
    return starlark_repr(value)
