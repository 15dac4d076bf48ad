"""Reads Ninja's format: a build file with those that it includes, and a dyndep file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

_GAP = r"(?: |\$\r?\n)*+"
# A comment, or a line with those that continue it.
_LINE = re.compile(r" *#[^\n]*\n?|((?:[^$\n]++|\$\r\n|\$.?)*+)(?:\n|\Z)", re.DOTALL)
_BINDING = re.compile(rf"{_GAP}([\w.-]+){_GAP}={_GAP}(.*)", re.ASCII | re.DOTALL)
_KEYWORD = re.compile(r"(build|rule|pool|default|include|subninja)(?![\w.-])", re.ASCII)
_NAME = re.compile(rf"{_GAP}([\w.-]+){_GAP}", re.ASCII)
_TOKEN = re.compile(rf"{_GAP}(\|[|@]?|:|(?:[^$ :|]++|\$\r?\n *|\$.?)++){_GAP}", re.DOTALL)
_ESCAPE = re.compile(r"\$(?:([$ :])|\r?\n *|\{([\w.-]+)\}|([\w-]+)|(.?))", re.ASCII | re.DOTALL)
_SAFE_IN_A_SHELL = re.compile(r"[\w+./-]*", re.ASCII)
_DEEPEST_INCLUDE = 64


class NinjaError(Exception):
    """Its text starts with the file and the line."""


@dataclass
class Scope:
    parent: Scope | None = None
    variables: dict[str, str] = field(default_factory=dict)
    # Their variables are expanded for each edge.
    rules: dict[str, dict[str, str]] = field(default_factory=dict)

    def variable(self, name: str) -> str:
        if name in self.variables or not self.parent:
            return self.variables.get(name, "")
        return self.parent.variable(name)

    def rule(self, name: str) -> dict[str, str] | None:
        return self.rules.get(name) if name in self.rules or not self.parent else self.parent.rule(name)


@dataclass(eq=False)
class Edge:
    place: str
    rule: str
    rule_variables: dict[str, str]
    scope: Scope
    variables: dict[str, str]
    outputs: list[str]
    implicit_outputs: list[str]
    inputs: list[str]
    implicit_inputs: list[str]
    order_only: list[str]
    validations: list[str]

    def value(self, name: str, quoted: bool = True) -> str:
        """As Ninja gives it to a command. The name of a depfile or a response file is not `quoted`."""

        def look_up(wanted: str, around: tuple[str, ...]) -> str:
            if wanted in ("in", "in_newline", "out"):
                paths = self.outputs if wanted == "out" else self.inputs
                return ("\n" if wanted == "in_newline" else " ").join(map(_quote, paths) if quoted else paths)
            # An edge with no variables of its own looks in its file before its rule.
            if wanted in (nearest := self.variables or self.scope.variables):
                return nearest[wanted]
            if wanted not in self.rule_variables:
                return self.scope.variable(wanted)
            if wanted in around:
                raise NinjaError(f"{self.place}: the variable {wanted} is made of itself")
            return _expand(self.rule_variables[wanted], lambda inner: look_up(inner, (*around, wanted)))

        return look_up(name, ())


@dataclass
class BuildFile:
    edges: list[Edge] = field(default_factory=list)
    # The depth of each.
    pools: dict[str, int] = field(default_factory=dict)
    defaults: list[str] = field(default_factory=list)


def read(path: str) -> BuildFile:
    """Included files are found from the working folder, as Ninja finds them."""
    result = BuildFile()
    _read_into(result, path, Scope(rules={"phony": {}, "dyndep": {}}), 0)
    return result


def _read_into(result: BuildFile, path: str, scope: Scope, depth: int) -> None:
    with open(path, "rb") as file:
        text = os.fsdecode(file.read())
    for line, statement, indented in _statements(text, path):
        place = f"{path}:{line}"
        try:
            _take(result, place, statement, indented, scope, depth)
        except (ValueError, OSError) as error:
            raise NinjaError(f"{place}: {error}") from None


def _statements(text: str, path: str) -> Iterator[tuple[int, str, list[str]]]:
    """The number of each one's first line, its text, and the indented lines that follow it."""
    current: tuple[int, str, list[str]] | None = None
    number = 1
    for found in _LINE.finditer(text):
        if (line := found[1]) is not None:
            line = line.removesuffix("\r")
            if line.startswith(" ") and line.strip(" "):
                if not current:
                    raise NinjaError(f"{path}:{number}: this line is indented, but belongs to nothing")
                current[2].append(line)
            else:
                if current:
                    yield current
                current = (number, line, []) if line.strip(" ") else None
        number += found[0].count("\n")
    if current:
        yield current


def _take(
    result: BuildFile, place: str, statement: str, indented: list[str], scope: Scope, depth: int
) -> None:
    keyword = found[1] if (found := _KEYWORD.match(statement)) else ""
    rest, bindings = statement[len(keyword) :], dict(map(_binding, indented))
    if bindings and keyword not in ("build", "rule", "pool"):
        raise ValueError("no indented line can follow this one")
    if keyword == "build":
        result.edges.append(_edge(place, rest, bindings, scope))
    elif keyword == "rule":
        for template in bindings.values():
            _expand(template, scope.variable)
        scope.rules[_name(rest)] = bindings
    elif keyword == "pool":
        result.pools[_name(rest)] = int(_expand(bindings.get("depth", ""), scope.variable))
    elif keyword == "default":
        result.defaults += (_path(token, scope.variable) for token in _TOKEN.findall(rest))
    elif keyword:
        if len(tokens := _TOKEN.findall(rest)) != 1:
            raise ValueError(f"{keyword} takes one file")
        if depth == _DEEPEST_INCLUDE:
            raise ValueError("the files include each other")
        inner = Scope(scope) if keyword == "subninja" else scope
        _read_into(result, _expand(tokens[0], scope.variable), inner, depth + 1)
    else:
        name, template = _binding(statement)
        scope.variables[name] = _expand(template, scope.variable)


def _edge(place: str, text: str, bindings: dict[str, str], scope: Scope) -> Edge:
    variables = {name: _expand(template, scope.variable) for name, template in bindings.items()}
    look_up = Scope(scope, variables).variable
    tokens = _TOKEN.findall(text)
    if ":" not in tokens[:-1]:
        raise ValueError("a colon and a rule must follow the outputs")
    colon = tokens.index(":")
    rule = _name(tokens[colon + 1])
    if (rule_variables := scope.rule(rule)) is None:
        raise ValueError(f"there is no rule {rule}")
    outputs = _groups(tokens[:colon], ("|",), look_up)
    if not any(outputs):
        raise ValueError("an edge needs an output")
    inputs = _groups(tokens[colon + 2 :], ("|", "||", "|@"), look_up)
    return Edge(place, rule, rule_variables, scope, variables, *outputs, *inputs)


def _groups(tokens: list[str], separators: tuple[str, ...], look_up: Callable[[str], str]) -> list[list[str]]:
    """The paths before any separator, and those after each. The separators must come in their order."""
    groups: list[list[str]] = [[] for _ in range(len(separators) + 1)]
    current = 0
    for token in tokens:
        if token in separators[current:]:
            current = separators.index(token) + 1
        else:
            groups[current].append(_path(token, look_up))
    return groups


def _path(token: str, look_up: Callable[[str], str]) -> str:
    if token[0] in ":|":
        raise ValueError(f"'{token}' does not belong here")
    if not (path := _expand(token, look_up)):
        raise ValueError("a path is empty")
    return os.path.normpath("/" + path.lstrip("/") if path[0] == "/" else path)


def _name(text: str) -> str:
    if not (found := _NAME.fullmatch(text)):
        raise ValueError(f"'{text.strip()}' is not a name")
    return found[1]


def _binding(line: str) -> tuple[str, str]:
    if not (found := _BINDING.fullmatch(line)):
        raise ValueError(f"'{line.strip()[:60]}' is neither a statement nor `name = value`")
    return found[1], found[2]


def _expand(template: str, look_up: Callable[[str], str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        literal, braced, bare, wrong = found.groups()
        if wrong is not None:
            raise ValueError("a $ that stands for itself is written $$")
        return look_up(braced or bare) if braced or bare else literal or ""

    return _ESCAPE.sub(replacement, template) if "$" in template else template


def _quote(path: str) -> str:
    return path if _SAFE_IN_A_SHELL.fullmatch(path) else "'" + path.replace("'", "'\\''") + "'"
