"""The calls in a BUILD file, read again from its text so that loading need keep nothing for queries."""

import ast
import functools
import warnings
from typing import Any, NamedTuple

from pybuild.analysis.analyzer import Analyzer
from pybuild.api.label import Label, join
from pybuild.api.macro import Macro
from pybuild.errors import Location
from pybuild.starlark.host import Function
from pybuild.starlark.loads import extract_loads
from pybuild.starlark.values import Struct


class CallSite(NamedTuple):
    # That of its opening bracket, as in Bazel.
    location: Location
    # The macro that is called, if it is one, and the `name` that it is given, if that is a literal.
    macro: str = ""
    name: str = ""


class BuildFile:
    def __init__(self, analyzer: Analyzer, file: Label) -> None:
        self._analyzer = analyzer
        repositories = analyzer.loader.repositories
        self._parser = repositories.parser(file.repo_name, file.package)
        data = repositories.read(file.repo_name, join(file.package, file.name)) or b""
        text = data.decode("utf-8-sig", errors="replace")
        self._text, self.loads = extract_loads(text, lambda _: Location(str(file)))
        self._symbols = {local: (load.module, name) for load in self.loads for local, name in load.symbols}
        self._loaded = functools.cache(self._read_symbol)

    def call_at(self, start: Location) -> CallSite:
        call = self._calls.get((start.line, start.column))
        if call is None:
            return CallSite(start)
        line, end = call.func.end_lineno or start.line, call.func.end_col_offset or 0
        location = Location(start.file, line, max(self._lines[line - 1].find(b"(", end), end) + 1)
        callee = self._value(call.func)
        if not isinstance(callee, (Function, Macro)):
            return CallSite(location)
        name = next((keyword.value for keyword in call.keywords if keyword.arg == "name"), None)
        return CallSite(location, callee.name, str(name.value) if isinstance(name, ast.Constant) else "")

    @functools.cached_property
    def _tree(self) -> ast.Module:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(self._text)

    @functools.cached_property
    def _lines(self) -> list[bytes]:
        return self._text.encode().splitlines()

    @functools.cached_property
    def _calls(self) -> dict[tuple[int, int], ast.Call]:
        """A call that declares a target is never an argument, so the long lists need no visit."""
        calls = {}
        pending: list[ast.AST] = [self._tree]
        for node in pending:
            if isinstance(node, ast.Call):
                calls[node.lineno, node.col_offset + 1] = node
            else:
                pending += ast.iter_child_nodes(node)
        return calls

    def _value(self, node: ast.expr) -> Any:
        """That of a loaded name, or of its field."""
        match node:
            case ast.Name(id=name) if name in self._symbols:
                return self._loaded(name)
            case ast.Attribute(value=inner, attr=field) if isinstance(owner := self._value(inner), Struct):
                return owner.members.get(field)
        return None

    def _read_symbol(self, local: str) -> Any:
        file, name = self._symbols[local]
        module = self._analyzer.engine.get(self._analyzer.loader.module, self._parser.parse(file))
        return self._analyzer.interpreter.read(module.symbol(name))
