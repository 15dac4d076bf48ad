"""A Starlark file, checked against Bazel's dialect and ready to run."""

import ast
import bisect
import collections
import contextlib
import functools
import itertools
import re
import warnings
from collections.abc import Callable
from typing import Any

import starlark_go

from pybuild.errors import Location, UserError
from pybuild.starlark.compiled.compiler import Code, Compiler, NotCompiled
from pybuild.starlark.desugar import BYTE_ESCAPE, Desugarer, Edit, Names, assigned_names
from pybuild.starlark.loads import COMMENT, STRING, Load, extract_loads

# Valid Python that starlark-go refuses. Desugaring must not hide it, nor trip over it.
_PYTHON_ONLY = (
    ast.AnnAssign, ast.Assert, ast.Await, ast.GeneratorExp, ast.JoinedStr, ast.Match,
    ast.NamedExpr, ast.Set, ast.SetComp, ast.While, ast.Yield, ast.Is, ast.IsNot,
)  # fmt: skip
_CHECKED = frozenset({*_PYTHON_ONLY, ast.Constant, ast.Name, ast.arg, ast.FunctionDef, ast.Attribute})
# A list of plain strings that is an argument's value, or else anything in which one must not be looked for.
_STRING_LIST = re.compile(
    rf"""(=[ ]?\[)((?:\s*+"[ !#-\[\]-~]*+"\s*+(?:,|(?=\])))++\s*+)(?=\])|{STRING}|{COMMENT}""", re.DOTALL
)
_NAME = re.compile(r"\w+")
# By what the line holds.
_HINTS = {
    r"(?<!\S)while\s": "loop with 'for' over a range",
    r"(?<!\S)import\s": "use load()",
    r"\sis\s": "use '=='",
    r"""[\s(\[=]f["']""": "Starlark has no f-strings; use % or .format()",
}


class Source:
    """`declarative` is for BUILD and MODULE.bazel files: no functions, but names may be rebound.

    Only pybuild's own files may be `compiled`. Such a file has `code`, where any other has `text`.
    """

    def __init__(self, data: bytes, filename: str, declarative: bool, compiled: bool = False) -> None:
        self.filename = filename
        self._declarative = declarative
        self._original = _decode(data, filename)
        self._lines = self._original.split("\n")
        self._line_starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]
        text, self.loads = extract_loads(self._original, self._location)
        tree = self._parse(text if compiled else _STRING_LIST.sub(_emptied, text))
        nodes = _walk(tree)
        self.defined = self._top_level_names(tree)
        # The parameters without a default of each top-level function.
        self.parameters = {
            node.name: tuple(
                argument.arg for argument in node.args.args[: len(node.args.args) - len(node.args.defaults)]
            )
            for node in tree.body
            if isinstance(node, ast.FunctionDef)
        }
        loaded = {local for load in self.loads for local, _ in load.symbols}
        used, bindings = self._check(nodes)
        if "relative" in text:
            # Desugaring calls it.
            used.add("Label")
        # Names that the environment may have to supply.
        self.free = sorted(used - loaded - (set() if declarative else set(self.defined)))
        # The members read from each name, such as {"native": {"genrule"}}.
        self.members: dict[str, set[str]] = {}
        for node in nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                self.members.setdefault(node.value.id, set()).add(node.attr)
        # Each of a .bzl file's globals is bound once at the top level. Any other binding may hide it.
        once = set() if declarative else {name for name in self.defined if bindings[name] == 1}
        names = Names(bindings.keys() - once, once & self.parameters.keys(), loaded | once)
        self.code: Code | None = None
        if compiled and not BYTE_ESCAPE.search(text):
            with contextlib.suppress(NotCompiled):
                self.code = Compiler(text, self._offset, self._location, names).compile(tree, filename)
                return
            tree = self._parse(text)
            nodes = _walk(tree)
        desugarer = Desugarer(text, self._offset, names, declarative)
        self._edits = desugarer.edits(nodes, tree.body)
        self.called, self.passed_around = sorted(desugarer.called), desugarer.passed_around
        self.text = _splice(text, self._edits)

    def stored(self) -> tuple[Any, ...]:
        """What `restored` takes, as plain data. It must have `code`."""
        assert self.code
        loads = [(load.module, load.symbols, tuple(load.location)) for load in self.loads]
        return self.filename, loads, self.defined, self.parameters, self.free, self.members, tuple(self.code)

    @classmethod
    def restored(cls, stored: tuple[Any, ...]) -> "Source":
        source = cls.__new__(cls)
        source.filename, loads, source.defined, source.parameters, source.free, source.members, code = stored
        source.loads = [Load(module, symbols, Location(*place)) for module, symbols, place in loads]
        source.code = Code(*code)
        return source

    def original_location(self, line: int, column: int) -> Location:
        """Where a position in the desugared text was written."""
        if not 0 < line <= len(self._lines):
            return Location(self.filename, len(self._lines))
        position = self._line_starts[line - 1] + column - 1
        for edit in self._edits[bisect.bisect_left(self._edits, (self._line_starts[line - 1],)) :]:
            if position < edit.start:
                break
            if position < edit.start + len(edit.text):
                return self._location(edit.blame)
            position -= len(edit.text) - (edit.end - edit.start)
        return self._location(position)

    def name_after(self, place: Location) -> str:
        name = _NAME.search(self._original, self._line_starts[place.line - 1] + place.column)
        return name[0] if name else ""

    def _location(self, offset: int) -> Location:
        line = min(bisect.bisect_right(self._line_starts, offset), len(self._lines))
        return Location(self.filename, line, offset - self._line_starts[line - 1] + 1)

    def _offset(self, line: int, byte_column: int) -> int:
        text = self._lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode(errors="ignore"))
        return self._line_starts[line - 1] + column

    def _error(self, node: ast.AST, message: str, hint: str | None = None) -> UserError:
        offset = self._offset(getattr(node, "lineno", 1), getattr(node, "col_offset", 0))
        return UserError(message, self._location(offset), hint)

    def _parse(self, text: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(text)
        except (RecursionError, MemoryError):
            raise UserError("an expression is nested too deeply", Location(self.filename)) from None
        except SyntaxError as error:
            place = Location(self.filename, error.lineno or 1, error.offset or 0)
            # Starlark only notices an open bracket at the end of the file.
            if "never closed" in error.msg or "too many nested" in error.msg:
                raise UserError(f"syntax error: {error.msg}", place) from None
            raise self._starlark_syntax_error() or UserError(f"syntax error: {error.msg}", place) from None

    def _starlark_syntax_error(self) -> UserError | None:
        try:
            # The undefined name stops it after parsing, so nothing runs.
            starlark_go.Starlark().exec(self._original + "\n_pb_undefined\n")
        except starlark_go.SyntaxError as error:
            place = Location(self.filename, min(error.line, len(self._lines)), error.column)
            line = self._lines[place.line - 1]
            hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, line)), None)
            if not hint and re.search(r"got (identifier|\w+ literal), want '[,\])}]'", error.msg):
                hint = "a comma may be missing before this"
            return UserError(f"syntax error: {error.msg}", place, hint)
        except starlark_go.StarlarkError:
            pass
        return None

    def _top_level_names(self, tree: ast.Module) -> list[str]:
        names = {} if self._declarative else {local: 0 for load in self.loads for local, _ in load.symbols}
        loaded = set(names)
        for statement in tree.body:
            bound = assigned_names(statement)
            match statement:
                case ast.If() | ast.For():
                    raise self._error(
                        statement,
                        f"'{type(statement).__name__.lower()}' statements are not allowed at the top level",
                        "use a comprehension, a conditional expression, or a function in a .bzl file",
                    )
                case ast.FunctionDef() if self._declarative:
                    raise self._error(statement, "functions cannot be defined here", "move it to a .bzl file")
                case ast.FunctionDef():
                    bound = [statement.name]
            for name in bound:
                if name in names and not self._declarative:
                    raise self._error(statement, f"'{name}' is defined twice at the top level")
                names[name] = 0
        return [name for name in names if name not in loaded]

    def _check(self, nodes: list[ast.AST]) -> tuple[set[str], collections.Counter[str]]:
        """Refuses what Bazel's dialect lacks. Gives the names used, and how often each is bound."""
        used: set[str] = set()
        bound: list[str] = []
        for node in nodes:
            if type(node) not in _CHECKED:
                continue
            match node:
                case ast.Constant():
                    if isinstance(node.value, bytes):
                        raise self._error(node, "bytes literals are not supported")
                case ast.Name(ctx=ast.Load()):
                    used.add(node.id)
                case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                    bound.append(name)
                case ast.Attribute(ctx=ast.Store()):
                    raise self._error(node, f"cannot assign to field '{node.attr}': fields are immutable")
                case _ if isinstance(node, _PYTHON_ONLY):
                    raise self._starlark_syntax_error() or self._error(node, "this is Python, not Starlark")
        if reserved := next((name for name in (*used, *bound) if name.startswith("_pb_")), None):
            raise UserError(f"the name '{reserved}' is reserved", Location(self.filename))
        return used, collections.Counter(bound)


def cached_source(data: bytes, filename: str) -> Source:
    """Going back to a branch, or to an earlier edit, finds its .bzl files here."""
    return _versions_of(filename)(data)


@functools.lru_cache(maxsize=256)
def _versions_of(filename: str) -> Callable[[bytes], Source]:
    return functools.lru_cache(maxsize=4)(functools.partial(Source, filename=filename, declarative=False))


def _decode(data: bytes, filename: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError("the file is not UTF-8 text", Location(filename, line), "save it as UTF-8") from None
    if "\0" in text:
        raise UserError("the file holds a NUL character", Location(filename), "save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _emptied(match: re.Match[str]) -> str:
    """Such lists are most of a BUILD file, and Python's parser need not see their items."""
    if match[1] is None:
        return match[0]
    return match[1] + "\n".join(" " * len(line) for line in match[2].split("\n"))


def _walk(tree: ast.AST) -> list[ast.AST]:
    """Each parent before its children. It avoids the generators of `ast.walk`."""
    nodes = [tree]
    for node in nodes:
        kind = type(node)
        # Most of a BUILD file is these.
        if kind is ast.keyword:
            nodes.append(node.value)  # type: ignore[attr-defined]
        elif kind is not ast.Constant and kind is not ast.Name:
            for name in node._fields:
                child = getattr(node, name)
                if type(child) is list:
                    nodes += [item for item in child if isinstance(item, ast.AST)]
                elif isinstance(child, ast.AST) and name != "ctx":
                    nodes.append(child)
    return nodes


def _splice(text: str, edits: list[Edit]) -> str:
    pieces: list[str] = []
    position = 0
    for edit in edits:
        pieces += (text[position : edit.start], edit.text)
        position = edit.end
    return "".join(pieces) + text[position:]
