"""Rewrites the operations that Bazel's objects overload into calls of prelude functions.

Text is spliced at the positions that Python's parser reports, so every line stays where it was.
"""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

import starlark_go

# From the end of an operand to the operator that follows it.
_TO_OPERATOR = re.compile(r"(?:[\s)\\]|#[^\n]*)*+")
# In Bazel, an escape from \200 to \377 is one byte. starlark-go takes them only in a bytes literal.
BYTE_ESCAPE = re.compile(r"\\[23][0-7]{2}")
_BINARY = {
    ast.Add: "add",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.Mod: "mod",
    ast.Sub: "sub",
}
_LITERALS = (ast.Constant, ast.List, ast.Dict, ast.ListComp, ast.DictComp, ast.Tuple)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# Built-in functions that the prelude has its own version of.
REDEFINED = {"bytes", "dir", "enumerate", "fail", "getattr", "hasattr", "hash", "repr", "set", "str", "type"}
# These would take a struct for the tuple that stands for it, so their arguments pass through a guard.
_GUARDS = {
    **dict.fromkeys(("len", "list", "reversed", "tuple", "zip"), "plain"),
    **dict.fromkeys(("max", "min", "sorted"), "sortable"),
    **{"all": "truths", "any": "truths", "bool": "truth", "dict": "mapping"},
}
# Where one is not simply called, the prelude's version stands in for it.
GUARDED = {*_GUARDS, "print"}
_BUILT_IN = {*REDEFINED, *GUARDED, "abs", "float", "int", "range"}
_NEVER_TAGGED = {
    *GUARDED,
    "abs",
    "dir",
    "enumerate",
    "hasattr",
    "hash",
    "int",
    "range",
    "repr",
    "str",
    "type",
}
_NEVER_TAGGED -= {"max", "min"}
_SHORTEST_TAGGED = 4
METHODS: dict[str, list[str]] = starlark_go.Starlark().eval("{type(x): dir(x) for x in ('', [], {})}")
METHOD_NAMES = {name for names in METHODS.values() for name in names}
_CLOSE, _OPEN, _REPLACE = range(3)


class Edit(NamedTuple):
    start: int
    # Orders the edits at one offset.
    stage: int
    sequence: int
    end: int
    text: str
    # The offset to report for an error inside `text`.
    blame: int


class Names(NamedTuple):
    """What a file binds. A name that is bound in any inner scope counts as a variable everywhere."""

    variables: set[str]
    functions: set[str]
    # Loaded, or assigned at the top level and never again.
    constants: set[str]


class Desugarer:
    def __init__(
        self, text: str, offset: Callable[[int, int], int], names: Names, marks_call_sites: bool
    ) -> None:
        self._text = text
        self._offset = offset
        self._names = names
        self._bound = names.variables | names.functions | names.constants
        self._marks_call_sites = marks_call_sites
        self._callees: set[ast.AST] = set()
        self._sites: set[ast.AST] = set()
        # The `and`s and `or`s whose value matters only as true or false.
        self._conditions: set[ast.AST] = set()
        self._edits: list[Edit] = []
        # The globals that are called as `_pb_call_<name>`.
        self.called: set[str] = set()
        # The names that are read other than for a call that has been guarded.
        self.passed_around: set[str] = set()

    def edits(self, nodes: list[ast.AST], top_level: list[ast.stmt]) -> list[Edit]:
        """The edits in text order. `nodes` lists each parent before its children."""
        for node in nodes:
            if rewrite := _REWRITES.get(type(node)):
                rewrite(self, node)
        if BYTE_ESCAPE.search(self._text):
            for node in nodes:
                if isinstance(node, ast.Constant):
                    self._constant(node)
        for statement in top_level:
            names = [name for name in assigned_names(statement) if name in self.called]
            if names:
                ready = "".join(f"; _pb_call_{name} = _pb_ready({name})" for name in names)
                self._add(_REPLACE, self._end(statement), 0, ready, self._start(statement))
        return sorted(self._edits)

    def _start(self, node: ast.expr | ast.stmt) -> int:
        return self._offset(node.lineno, node.col_offset)

    def _end(self, node: ast.expr | ast.stmt) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _after(self, position: int) -> int:
        return after_gap(self._text, position)

    def _add(self, stage: int, start: int, length: int, text: str, blame: int) -> None:
        # What opened last closes first.
        sequence = -len(self._edits) if stage == _CLOSE else len(self._edits)
        self._edits.append(Edit(start, stage, sequence, start + length, text, blame))

    def _replace(self, start: int, length: int, text: str) -> None:
        self._add(_REPLACE, start, length, text, start)

    def _wrap(self, node: ast.expr | ast.stmt, opening: str, blame: int, closing: str = ")") -> None:
        # The space keeps `not(a).b` from becoming one word.
        start = self._start(node)
        self._add(_OPEN, start, 0, " " * self._text[start - 1 : start].isalnum() + opening, blame)
        self._add(_CLOSE, self._end(node), 0, closing, blame)

    def _builtin(self, node: ast.expr) -> str | None:
        is_builtin = isinstance(node, ast.Name) and node.id in _BUILT_IN and node.id not in self._bound
        return node.id if is_builtin else None  # type: ignore[attr-defined]

    def _is_plain(self, node: ast.expr) -> bool:
        """Whether its value is surely one of starlark-go's own."""
        if isinstance(node, ast.Call):
            return self._builtin(node.func) in _NEVER_TAGGED
        return isinstance(node, (*_LITERALS, ast.Compare, ast.UnaryOp))

    def _guard(self, node: ast.expr, blame: int, guard: str = "plain") -> None:
        """`blame` is where starlark-go itself would report a value of the wrong type."""
        looks_inside = guard in ("sortable", "truths")
        if looks_inside or not self._is_plain(node):
            self._wrap(node, f"_pb_{guard}(", blame)

    def _constant(self, node: ast.Constant) -> None:
        start = self._start(node)
        if self._text[start] in "'\"" and BYTE_ESCAPE.search(self._text, start, self._end(node)):
            self._wrap(node, "_pb_string_of(b", start)

    def _name(self, node: ast.Name) -> None:
        if node not in self._callees:
            self.passed_around.add(node.id)

    def _attribute(self, node: ast.Attribute) -> None:
        dot = self._after(self._end(node.value))
        name = self._after(dot + 1)
        if node.attr == "relative" and node in self._callees and "Label" not in self._bound:
            self._wrap(node, "_pb_relative(Label,", dot)
            self._replace(dot, 1, "")
            self._replace(name, self._end(node) - name, "")
            return
        function = "method" if node in self._callees else "attr" if node.attr in METHOD_NAMES else "field"
        self._wrap(node, f"_pb_{function}(", dot)
        self._replace(dot, 1, ",")
        self._replace(name, self._end(node) - name, f'"{self._text[name : self._end(node)]}"')

    def _subscript(self, node: ast.Subscript) -> None:
        if isinstance(node.slice, ast.Slice):
            self._guard(node.value, self._after(self._end(node.value)), "sequence")
        elif isinstance(node.ctx, ast.Load):
            self._subscript_as_call(node, "_pb_index(")

    def _subscript_as_call(self, node: ast.Subscript, opening: str) -> None:
        bracket = self._after(self._end(node.value))
        self._wrap(node, opening, bracket)
        self._replace(bracket, 1, ",(")
        self._replace(self._end(node) - 1, 1, ")")

    def _binary(self, node: ast.BinOp) -> None:
        if name := _BINARY.get(type(node.op)):
            if name == "mod" or not (self._is_plain(node.left) and self._is_plain(node.right)):
                operator = self._after(self._end(node.left))
                self._wrap(node, f"_pb_{name}(", operator)
                self._replace(operator, 1, ",")
        elif isinstance(node.op, ast.Mult):
            for operand in (node.left, node.right):
                self._guard(operand, self._after(self._end(node.left)), "sequence")

    def _condition(self, node: ast.expr) -> None:
        """An empty set must be false, which the tuple that stands for it is not."""
        if isinstance(node, ast.BoolOp):
            self._conditions.add(node)
        elif isinstance(node, ast.Name):
            self._wrap(node, "(", self._start(node), f" and {node.id} != _pb_empty_set)")
        elif not self._is_plain(node):
            self._wrap(node, "(((", self._start(node), ") or _pb_empty_set) != _pb_empty_set)")

    def _branch(self, node: ast.If | ast.IfExp) -> None:
        self._condition(node.test)

    def _unary(self, node: ast.UnaryOp) -> None:
        if isinstance(node.op, ast.Not):
            self._condition(node.operand)

    def _and_or(self, node: ast.BoolOp) -> None:
        if node in self._conditions:
            for operand in node.values:
                self._condition(operand)
        else:
            for operand in node.values[:-1]:
                self._guard(operand, self._start(operand), "truth")

    def _compare(self, node: ast.Compare) -> None:
        operands = (node.left, node.comparators[0])
        if len(node.ops) != 1:
            return
        operator = self._after(self._end(node.left))
        if isinstance(node.ops[0], _ORDERINGS) and not any(isinstance(x, ast.Constant) for x in operands):
            for operand in operands:
                self._guard(operand, operator, "ordered")
        if isinstance(operands[1], _LITERALS):
            return
        if isinstance(node.ops[0], (ast.Eq, ast.NotEq)) and not any(map(self._is_plain, operands)):
            self._wrap(node, "_pb_equal(" if isinstance(node.ops[0], ast.Eq) else "_pb_unequal(", operator)
            self._replace(operator, 2, ",")
        elif isinstance(node.ops[0], ast.In):
            self._wrap(node, "_pb_in(", operator)
            self._replace(operator, 2, ",")
        elif isinstance(node.ops[0], ast.NotIn):
            self._wrap(node, "_pb_not_in(", self._after(operator + 3))
            self._replace(operator, 3, ",")
            self._replace(self._after(operator + 3), 2, "")

    def _augmented(self, node: ast.AugAssign) -> None:
        name = "mul" if isinstance(node.op, ast.Mult) else _BINARY.get(type(node.op))
        if name is None:
            return
        target = node.target
        operator = self._after(self._end(target))
        self._add(_CLOSE, self._end(node), 0, "))", operator)
        if isinstance(target, ast.Subscript):
            self._subscript_as_call(target, "_pb_item(")
            self._replace(operator, 2, f"(_pb_i{name},(")
        else:
            self._replace(
                operator, 2, f"= _pb_i{name}({self._text[self._start(target) : self._end(target)]},("
            )

    def _call(self, node: ast.Call) -> None:
        callee = node.func
        start, bracket = self._start(callee), self._after(self._end(callee))
        place = f"{node.lineno},{node.col_offset + 1}"
        builtin = self._builtin(callee)
        if builtin == "print":
            self._callees.add(callee)
            self._replace(start, len(builtin), f"_pb_print(_pb_file,{place})")
        elif builtin:
            if builtin in _GUARDS:
                self._guard_arguments(node, builtin)
        elif node in self._sites:
            self._wrap(callee, "_pb_site(", start, f",{place})")
        elif isinstance(callee, ast.Attribute):
            self._callees.add(callee)
        elif not isinstance(callee, ast.Name) or callee.id in self._names.variables:
            self._wrap(callee, "_pb_callable(", bracket)
        elif callee.id not in self._names.functions:
            self.called.add(callee.id)
            self._wrap(callee, f"(_pb_call_{callee.id} or _pb_callable(", bracket, "))")
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                self._guard(argument.value, bracket)
        for keyword in node.keywords:
            if keyword.arg is None:
                self._guard(keyword.value, bracket, "mapping")

    def _guard_arguments(self, call: ast.Call, builtin: str) -> None:
        guard = _GUARDS[builtin]
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return
        if guard == "sortable":
            if len(call.args) != 1 or any(keyword.arg is None for keyword in call.keywords):
                return
            # The prelude's version would be entered twice if the key function used it too.
            for keyword in call.keywords:
                if keyword.arg == "key":
                    guard = guard if isinstance(keyword.value, ast.Constant) else "plain"
                    self._wrap(keyword.value, "_pb_key(", self._start(keyword.value))
        self._callees.add(call.func)
        for argument in call.args:
            self._guard(argument, self._after(self._end(call.func)), guard)

    def _statement(self, node: ast.Expr | ast.Assign) -> None:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Tuple, ast.List)):
            sign = self._after(self._end(node.targets[0]))
            if paths := "".join(f",{path}" for path in _long_patterns(node.targets[0]) if path):
                self._wrap(node.value, "_pb_rows([(", sign, f")]{paths})[0]")
            self._guard(node.value, sign)
        # A callback cannot see the stack, so the calls that may declare a target say where they are.
        pending = [node.value] if self._marks_call_sites else []
        while pending:
            match pending.pop():
                case ast.Call() as call:
                    self._sites.add(call)
                case ast.ListComp(elt=inner):
                    pending.append(inner)
                case ast.List(elts=inner_list) | ast.Tuple(elts=inner_list):
                    pending += inner_list
                case ast.IfExp(body=body, orelse=orelse):
                    pending += (body, orelse)

    def _for(self, node: ast.For) -> None:
        self._loop(node, self._start(node))

    def _comprehension(self, node: ast.ListComp | ast.DictComp) -> None:
        for loop, before in loops_of(node):
            self._loop(loop, self._after(self._end(before)))
            for test in loop.ifs:
                self._condition(test)

    def _loop(self, node: ast.For | ast.comprehension, keyword: int) -> None:
        if paths := "".join(f",{path}" for path in _long_patterns(node.target)):
            self._wrap(node.iter, "_pb_rows((", keyword, f"){paths})")
        else:
            self._guard(node.iter, keyword)


def after_gap(text: str, position: int) -> int:
    gap = _TO_OPERATOR.match(text, position)
    assert gap
    return gap.end()


def loops_of(node: ast.ListComp | ast.DictComp) -> list[tuple[ast.comprehension, ast.expr]]:
    """Each with the expression that its `for` follows."""
    first = node.elt if isinstance(node, ast.ListComp) else node.value
    ends = [first, *([loop.iter, *loop.ifs][-1] for loop in node.generators)]
    return list(zip(node.generators, ends, strict=False))


def _long_patterns(target: ast.expr, path: tuple[int, ...] = ()) -> list[tuple[int, ...]]:
    """Where an assignment unpacks so many values that a tagged tuple would fit."""
    if not isinstance(target, (ast.Tuple, ast.List)):
        return []
    inner = [found for i, part in enumerate(target.elts) for found in _long_patterns(part, (*path, i))]
    return [path, *inner] if len(target.elts) >= _SHORTEST_TAGGED else inner


def assigned_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Assign(targets=[target]) | ast.AugAssign(target=target):
            return [
                n.id for n in ast.walk(target) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            ]
    return []


_REWRITES: dict[type, Callable[..., None]] = {
    ast.Assign: Desugarer._statement,
    ast.Attribute: Desugarer._attribute,
    ast.AugAssign: Desugarer._augmented,
    ast.BinOp: Desugarer._binary,
    ast.BoolOp: Desugarer._and_or,
    ast.Call: Desugarer._call,
    ast.Compare: Desugarer._compare,
    ast.DictComp: Desugarer._comprehension,
    ast.Expr: Desugarer._statement,
    ast.For: Desugarer._for,
    ast.If: Desugarer._branch,
    ast.IfExp: Desugarer._branch,
    ast.ListComp: Desugarer._comprehension,
    ast.Name: Desugarer._name,
    ast.Subscript: Desugarer._subscript,
    ast.UnaryOp: Desugarer._unary,
}
