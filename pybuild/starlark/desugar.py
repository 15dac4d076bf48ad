"""Rewrites the operations that Bazel's objects overload into calls of prelude functions.

Text is spliced at the positions that Python's parser reports, so every line stays where it was.
"""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

# From the end of an operand to the operator that follows it.
_TO_OPERATOR = re.compile(r"(?:[\s)\\]|#[^\n]*)*+")
_BINARY = {ast.Add: "add", ast.BitOr: "or", ast.Mod: "mod"}
_LITERALS = (ast.Constant, ast.List, ast.Dict, ast.ListComp, ast.DictComp, ast.Tuple)
# These would take a struct for the tuple that stands for it.
_ITERATING = {"all", "any", "dict", "enumerate", "len", "list", "reversed", "sorted", "tuple", "zip"}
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


class Desugarer:
    def __init__(
        self, text: str, offset: Callable[[int, int], int], rebound: set[str], marks_call_sites: bool
    ) -> None:
        self._text = text
        self._offset = offset
        self._rebound = rebound
        self._marks_call_sites = marks_call_sites
        self._callees: set[ast.AST] = set()
        self._joined: set[ast.AST] = set()
        self._sites: set[ast.AST] = set()
        self._edits: list[Edit] = []

    def edits(self, nodes: list[ast.AST]) -> list[Edit]:
        """The edits in text order. `nodes` lists each parent before its children."""
        for node in nodes:
            if rewrite := _REWRITES.get(type(node)):
                rewrite(self, node)
        return sorted(self._edits)

    def _start(self, node: ast.expr | ast.stmt) -> int:
        return self._offset(node.lineno, node.col_offset)

    def _end(self, node: ast.expr | ast.stmt) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _after(self, position: int) -> int:
        gap = _TO_OPERATOR.match(self._text, position)
        assert gap
        return gap.end()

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

    def _guard(self, node: ast.expr) -> None:
        if not isinstance(node, _LITERALS):
            self._wrap(node, "_pb_plain(", self._start(node))

    def _attribute(self, node: ast.Attribute) -> None:
        dot = self._after(self._end(node.value))
        name = self._after(dot + 1)
        inner = node.value
        if node in self._callees:
            self._wrap(node, "_pb_method(", dot)
        elif node in self._joined:
            self._joined.remove(node)
        elif isinstance(inner, ast.Attribute) and self._start(inner) == self._start(node):
            # `ctx.attr.name` is the commonest thing that a rule does, so it crosses to Python only once.
            self._joined.add(inner)
            self._wrap(node, "_pb_attr_of_attr(", dot)
        else:
            self._wrap(node, "_pb_attr(", dot)
        self._replace(dot, 1, ",")
        self._replace(name, self._end(node) - name, f'"{self._text[name : self._end(node)]}"')

    def _subscript(self, node: ast.Subscript) -> None:
        if isinstance(node.slice, ast.Slice):
            self._guard(node.value)
        elif isinstance(node.ctx, ast.Load):
            self._subscript_as_call(node, "_pb_index(")

    def _subscript_as_call(self, node: ast.Subscript, opening: str) -> None:
        bracket = self._after(self._end(node.value))
        self._wrap(node, opening, bracket)
        self._replace(bracket, 1, ",(")
        self._replace(self._end(node) - 1, 1, ")")

    def _binary(self, node: ast.BinOp) -> None:
        if name := _BINARY.get(type(node.op)):
            operator = self._after(self._end(node.left))
            self._wrap(node, f"_pb_{name}(", operator)
            self._replace(operator, 1, ",")
        elif isinstance(node.op, ast.Mult):
            self._guard(node.left)
            self._guard(node.right)

    def _compare(self, node: ast.Compare) -> None:
        if len(node.ops) != 1 or isinstance(node.comparators[0], _LITERALS):
            return
        operator = self._after(self._end(node.left))
        if isinstance(node.ops[0], ast.In):
            self._wrap(node, "_pb_in(", operator)
            self._replace(operator, 2, ",")
        elif isinstance(node.ops[0], ast.NotIn):
            self._wrap(node, "_pb_not_in(", operator)
            self._replace(operator, 3, ",")
            self._replace(self._after(operator + 3), 2, "")

    def _augmented(self, node: ast.AugAssign) -> None:
        name = _BINARY.get(type(node.op))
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
        start = self._start(callee)
        place = f"{node.lineno},{node.col_offset + 1}"
        builtin = callee.id if isinstance(callee, ast.Name) and callee.id not in self._rebound else None
        if builtin == "print":
            self._replace(start, len(builtin), f"_pb_print(_pb_file,{place})")
        elif builtin in _ITERATING or (builtin in ("min", "max") and len(node.args) == 1):
            for argument in node.args:
                if not isinstance(argument, ast.Starred):
                    self._guard(argument)
        elif node in self._sites:
            self._wrap(callee, "_pb_site(", start, f",{place})")
        elif isinstance(callee, ast.Attribute):
            self._callees.add(callee)
        else:
            self._wrap(callee, "_pb_callable(", start)

    def _statement(self, node: ast.Expr | ast.Assign) -> None:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Tuple, ast.List)):
            self._guard(node.value)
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

    def _loop(self, node: ast.For | ast.comprehension) -> None:
        self._guard(node.iter)

    def _starred(self, node: ast.Starred) -> None:
        self._guard(node.value)


_REWRITES: dict[type, Callable[..., None]] = {
    ast.Assign: Desugarer._statement,
    ast.Attribute: Desugarer._attribute,
    ast.AugAssign: Desugarer._augmented,
    ast.BinOp: Desugarer._binary,
    ast.Call: Desugarer._call,
    ast.Compare: Desugarer._compare,
    ast.Expr: Desugarer._statement,
    ast.For: Desugarer._loop,
    ast.Starred: Desugarer._starred,
    ast.Subscript: Desugarer._subscript,
    ast.comprehension: Desugarer._loop,
}
