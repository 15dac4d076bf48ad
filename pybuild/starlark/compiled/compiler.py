"""Turns the tree of a .bzl file into bytecode, in which each operation calls a function of this package.

Each such call has the line and column that starlark-go would blame, so a traceback gives the same stack.
"""

import ast
import copy
import graphlib
from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple, TypeVar

from pybuild.errors import Location
from pybuild.starlark.compiled import builtins, calls, methods, operators, text
from pybuild.starlark.desugar import METHOD_NAMES, Names, after_gap, loops_of

Node = TypeVar("Node", bound=ast.AST)
Place = tuple[int, int]
_BINARY = operators.BINARY | {"Mod": text.modulo}
_IN_PLACE = _BINARY | {"Add": operators.add_in_place, "BitOr": operators.union_in_place}
_SYMBOLS = {ast.USub: "-", ast.UAdd: "+", ast.Invert: "~"}
_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    builtins.builtin, builtins.printed, calls.call, calls.define, calls.field, calls.spread,
    methods.member, methods.method,
    operators.as_key, operators.contains, operators.equal, operators.index, operators.item,
    operators.items_of, operators.new_dict, operators.numbers, operators.part, operators.rows,
    operators.set_item, operators.starred, operators.unary, operators.unchanged, operators.unpacked,
    operators.update_item,
)  # fmt: skip
# All that compiled code can name, beside its file's globals. No name of Starlark's has a space.
RUNTIME: dict[str, Any] = {
    **builtins.VALUES,
    "run str": str,
    **{f"run {function.__name__}": function for function in _FUNCTIONS},
    **{f"run {name}": function for name, function in _BINARY.items()},
    **{f"run {name} in place": function for name, function in _IN_PLACE.items()},
    **{f"run {name} of {count}": function for (name, count), function in builtins.USUAL.items()},
    **{f"run .{name} of {count}": function for (name, count), function in methods.USUAL.items()},
}


class Code(NamedTuple):
    bytecode: CodeType
    # The place of the dot for the bracket of each call of a method.
    dots: dict[Place, Place]
    # The first use of each name that the file binds nowhere.
    unbound: dict[str, Place]


class NotCompiled(Exception):
    """The file has something that the built-in rules have no use for, so starlark-go runs it."""


class Compiler:
    def __init__(
        self,
        source: str,
        offset: Callable[[int, int], int],
        locate: Callable[[int], Location],
        names: Names,
    ) -> None:
        self._source = source
        self._offset = offset
        self._locate = locate
        self._names = names
        self._bound = names.variables | names.functions | names.constants
        self._functions: dict[str, ast.arguments] = {}
        self._dots: dict[Place, Place] = {}
        self._used: dict[str, Place] = {}
        self._called: set[str] = set()

    def compile(self, tree: ast.Module, filename: str) -> Code:
        definitions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
        self._functions = {node.name: node.args for node in definitions if node.name in self._names.functions}
        module = ast.Module([], [])
        # starlark-go refuses to enter a function twice, and Python would not.
        order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for statement in tree.body:
            self._called.clear()
            module.body.append(self._statement(statement))
            if isinstance(statement, ast.FunctionDef):
                order.add(statement.name, *self._called)
        try:
            order.prepare()
        except graphlib.CycleError:
            raise NotCompiled("recursion") from None
        bytecode = compile(module, filename, "exec", dont_inherit=True)
        return Code(bytecode, self._dots, self._used)

    def _start(self, node: ast.expr | ast.stmt) -> Place:
        return self._locate(self._offset(node.lineno, node.col_offset))[1:]

    def _after(self, node: ast.expr, word: str = "") -> Place:
        """The place of the operator or bracket that follows the node, and then `word`."""
        end = self._offset(node.end_lineno or 0, node.end_col_offset or 0)
        end = after_gap(self._source, end)
        return self._locate(after_gap(self._source, end + len(word)) if word else end)[1:]

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [self._statement(statement) for statement in statements]

    def _statement(self, node: ast.stmt) -> ast.stmt:
        match node:
            case ast.Expr(value=ast.Constant()):
                return _at(ast.Pass(), self._start(node))
            case ast.Expr() | ast.Return():
                node.value = node.value and self._value(node.value)
            case ast.Assign(targets=[ast.Subscript() as target]):
                parts = (node.value, target.value, target.slice)
                stored = _run("set_item", self._after(target.value), *map(self._value, parts))
                return _at(ast.Expr(stored), self._start(node))
            case ast.Assign(targets=[target]):
                place, node.value = self._after(target), self._value(node.value)
                if (pattern := _pattern(target)) is not None:
                    node.value = _run("unpacked", place, node.value, pattern)
            case ast.AugAssign():
                return self._augmented(node)
            case ast.If():
                node.test = self._value(node.test)
                node.body, node.orelse = self._block(node.body), self._block(node.orelse)
            case ast.For(orelse=[]):
                place = self._start(node)
                node.iter = self._loop(node.target, node.iter, place, may_change=True)
                node.body = self._block(node.body)
                return _at(node, place)
            case ast.FunctionDef(decorator_list=[], returns=None):
                self._defaults(node.args)
                node.body = self._block(node.body)
                node.decorator_list = [_name("run define", self._start(node))]
            case ast.Pass() | ast.Break() | ast.Continue():
                pass
            case _:
                raise NotCompiled(type(node).__name__)
        return node

    def _augmented(self, node: ast.AugAssign) -> ast.stmt:
        target, place, start = node.target, self._after(node.target), self._start(node)
        operation = f"{type(node.op).__name__} in place"
        if f"run {operation}" not in RUNTIME or not isinstance(target, (ast.Name, ast.Subscript)):
            raise NotCompiled(operation)
        if isinstance(target, ast.Name):
            result = _run(operation, place, _name(target.id, start), self._value(node.value))
            return _at(ast.Assign([target], result), start)
        # Starlark reads the item at the bracket, and works on it at the operator.
        item = _run("item", self._after(target.value), *map(self._value, (target.value, target.slice)))
        updated = _run("update_item", place, item, _name(f"run {operation}", place), self._value(node.value))
        return _at(ast.Expr(updated), start)

    def _defaults(self, parameters: ast.arguments) -> None:
        parameters.defaults = list(map(self._value, parameters.defaults))
        parameters.kw_defaults = [default and self._value(default) for default in parameters.kw_defaults]

    def _loop(self, target: ast.expr, values: ast.expr, place: Place, may_change: bool = False) -> ast.expr:
        items: ast.expr
        if isinstance(values, ast.Call) and self._builtin(values.func) == "range" and not values.keywords:
            items = _run("numbers", self._after(values.func), *self._arguments(values))
        elif isinstance(values, (ast.List, ast.Tuple, ast.ListComp, ast.DictComp)):
            items = self._value(values)
        else:
            items = _run("items_of", place, self._value(values))
            items = _run("unchanged", place, items) if may_change else items
        pattern = _pattern(target)
        return items if pattern is None else _run("rows", place, items, pattern)

    def _builtin(self, node: ast.expr) -> str | None:
        return node.id if isinstance(node, ast.Name) and node.id not in self._bound else None

    def _value(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant(value=str() | int() | float() | None):
                pass
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=number)) if type(number) is int:
                pass
            case ast.Name():
                if self._builtin(node) in ("bytes", "print", "range", "set"):
                    raise NotCompiled(node.id)
                place = self._start(node)
                if self._builtin(node):
                    self._used.setdefault(node.id, place)
                return _name(node.id, place)
            case ast.Attribute():
                function = "member" if node.attr in METHOD_NAMES else "field"
                return _run(function, self._after(node.value), self._value(node.value), node.attr)
            case ast.Call():
                return self._call(node)
            case ast.List() | ast.Tuple():
                node.elts = list(map(self._value, node.elts))
            case ast.BinOp() if type(node.op).__name__ in _BINARY:
                place = self._after(node.left)
                return _run(type(node.op).__name__, place, self._value(node.left), self._value(node.right))
            case ast.Compare(ops=[_]):
                return self._compare(node)
            case ast.BoolOp():
                node.values = list(map(self._value, node.values))
            case ast.UnaryOp(op=ast.Not()):
                node.operand = self._value(node.operand)
            case ast.UnaryOp():
                return _run("unary", self._start(node), _SYMBOLS[type(node.op)], self._value(node.operand))
            case ast.IfExp():
                node.test, node.body, node.orelse = map(self._value, (node.test, node.body, node.orelse))
            case ast.Subscript(slice=ast.Slice() as bounds):
                parts = [part and self._value(part) for part in (bounds.lower, bounds.upper, bounds.step)]
                return _run("part", self._after(node.value), self._value(node.value), *parts)
            case ast.Subscript():
                return _run(
                    "index", self._after(node.value), self._value(node.value), self._value(node.slice)
                )
            case ast.Dict():
                return self._dict(node)
            case ast.ListComp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Lambda():
                self._defaults(node.args)
                node.body = self._value(node.body)
                return _run("define", self._start(node), node)
            case _:
                raise NotCompiled(type(node).__name__)
        return node

    def _compare(self, node: ast.Compare) -> ast.expr:
        operation = node.ops[0]
        place = self._after(node.left, "not" if isinstance(operation, ast.NotIn) else "")
        match node:
            case ast.Compare(
                ast.Call(ast.Name() as function, [ast.Name() as value], []),
                [ast.Eq() | ast.NotEq()],
                [ast.Constant("string")],
            ) if self._builtin(function) == "type":
                # Rules ask this of every flag.
                node.left = _at(ast.Attribute(self._value(value), "__class__", ast.Load()), place)
                node.comparators = [_name("run str", place)]
                return node
        left, right = self._value(node.left), self._value(node.comparators[0])
        if isinstance(operation, (ast.Eq, ast.NotEq)):
            if any(
                _is_text_or_none(side) or isinstance(side, (ast.List, ast.Dict)) for side in (left, right)
            ):
                node.left, node.comparators = left, [right]
                return node
            result = _run("equal", place, left, right)
        elif isinstance(operation, (ast.In, ast.NotIn)):
            if isinstance(right, (ast.List, ast.Tuple)) and all(map(_is_text_or_none, right.elts)):
                node.left = left
                return node
            result = _run("contains", place, left, right)
        else:
            return _run(type(operation).__name__, place, left, right)
        is_negated = isinstance(operation, (ast.NotEq, ast.NotIn))
        return _at(ast.UnaryOp(ast.Not(), result), place) if is_negated else result

    def _dict(self, node: ast.Dict) -> ast.expr:
        keys = [key for key in node.keys if key]
        if len(keys) < len(node.keys):
            raise NotCompiled("**")
        node.values = list(map(self._value, node.values))
        if len({key.value for key in keys if isinstance(key, ast.Constant)}) == len(keys):
            return node
        place = self._after(keys[-1])
        pairs = zip(map(self._value, keys), node.values, strict=True)
        return _run("new_dict", place, *(side for pair in pairs for side in pair))

    def _comprehension(self, node: ast.ListComp | ast.DictComp) -> ast.expr:
        places = [self._after(before) for _, before in loops_of(node)]
        for loop, place in zip(node.generators, places, strict=True):
            loop.iter = self._loop(loop.target, loop.iter, place)
            loop.ifs = list(map(self._value, loop.ifs))
        if isinstance(node, ast.ListComp):
            node.elt = self._value(node.elt)
        else:
            node.key = _run("as_key", self._after(node.key), self._value(node.key))
            node.value = self._value(node.value)
        # A copy, since what follows it is found by its end.
        return _at(copy.copy(node), places[0])

    def _arguments(self, call: ast.Call) -> list[ast.expr]:
        for argument in call.args:
            if isinstance(argument, ast.Starred):
                argument.value = _run("starred", self._after(call.func), self._value(argument.value))
        return [each if isinstance(each, ast.Starred) else self._value(each) for each in call.args]

    def _call(self, node: ast.Call) -> ast.expr:
        callee, place, builtin = node.func, self._after(node.func), self._builtin(node.func)
        is_simple = not node.keywords and not any(isinstance(argument, ast.Starred) for argument in node.args)
        count = len(node.args) if is_simple else None
        first: tuple[Any, ...]
        if isinstance(callee, ast.Name):
            self._called.add(callee.id)
        if isinstance(callee, ast.Attribute):
            if callee.attr in ("relative", "super"):
                raise NotCompiled(callee.attr)
            self._dots[place] = self._after(callee.value)
            function, first = f".{callee.attr} of {count}", (self._value(callee.value),)
            if f"run {function}" not in RUNTIME:
                function, first = "method", (*first, callee.attr)
        elif builtin == "print":
            function, first = "printed", tuple(self._locate(self._offset(node.lineno, node.col_offset)))
        elif builtin in builtins.VALUES:
            function, first = f"{builtin} of {count}", ()
            if f"run {function}" not in RUNTIME:
                function, first = "builtin", (builtin,)
        elif isinstance(callee, ast.Name) and self._accepts(callee.id, node):
            run = _at(ast.Attribute(self._value(callee), "run", ast.Load()), place)
            return _at(ast.Call(run, self._arguments(node), self._keywords(node, place)), place)
        else:
            function, first = "call", (self._value(callee),)
        made = _run(function, place, *first, *self._arguments(node))
        made.keywords = self._keywords(node, place)
        return made

    def _accepts(self, name: str, call: ast.Call) -> bool:
        """Whether it is a function of this file, and is sure to take these arguments."""
        parameters = self._functions.get(name)
        if not parameters or any(isinstance(argument, ast.Starred) for argument in call.args):
            return False
        positional = [parameter.arg for parameter in parameters.args]
        named = dict(
            zip((parameter.arg for parameter in parameters.kwonlyargs), parameters.kw_defaults, strict=True)
        )
        required = {*positional[len(call.args) : len(positional) - len(parameters.defaults)]}
        required |= {name for name, default in named.items() if default is None}
        given = {keyword.arg for keyword in call.keywords}
        return len(call.args) <= len(positional) and required <= given <= {
            *positional[len(call.args) :],
            *named,
        }

    def _keywords(self, node: ast.Call, place: Place) -> list[ast.keyword]:
        for keyword in node.keywords:
            keyword.value = self._value(keyword.value)
        if not node.keywords or node.keywords[-1].arg:
            return node.keywords
        *named, more = node.keywords
        names: list[ast.expr | None] = [_at(ast.Constant(keyword.arg), place) for keyword in named]
        given = _at(ast.Dict(names, [keyword.value for keyword in named]), place)
        # Only the words of an error need the function, and only a name can be read twice.
        is_name = isinstance(node.func, ast.Name) and node.func.id != "print"
        more.value = _run("spread", place, node.func if is_name else None, given, more.value)
        return [more]


def _at(node: Node, place: Place) -> Node:
    node.lineno = node.end_lineno = place[0]  # type: ignore[attr-defined]
    node.col_offset = node.end_col_offset = place[1]  # type: ignore[attr-defined]
    return node


def _name(name: str, place: Place) -> ast.Name:
    return _at(ast.Name(name, ast.Load()), place)


def _run(function: str, place: Place, *arguments: Any) -> ast.Call:
    values = [x if isinstance(x, ast.expr) else _at(ast.Constant(x), place) for x in arguments]
    return _at(ast.Call(_name(f"run {function}", place), values, []), place)


def _is_text_or_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | None)


def _pattern(target: ast.expr) -> operators.Pattern | None:
    if isinstance(target, ast.Name):
        return None
    if isinstance(target, (ast.Tuple, ast.List)):
        return tuple(map(_pattern, target.elts))
    raise NotCompiled("an item in a pattern")
