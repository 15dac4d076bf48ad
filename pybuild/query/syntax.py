"""Parses Bazel's query language."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pybuild.errors import ExitCode, UserError, did_you_mean

# A function's parameters, a letter each: (e)xpression, (w)ord, (r)egular expression, optional (n)umber.
Signatures = Mapping[str, str]
FUNCTIONS: Signatures = {
    "allpaths": "ee",
    "attr": "wre",
    "buildfiles": "e",
    "deps": "en",
    "filter": "re",
    "kind": "re",
    "labels": "we",
    "loadfiles": "e",
    "rdeps": "een",
    "same_pkg_direct_rdeps": "e",
    "siblings": "e",
    "some": "en",
    "somepath": "ee",
    "tests": "e",
    "visible": "ee",
}
# Those about whole packages, which a question about configured targets could answer only in part.
_OF_PACKAGES = ("buildfiles", "loadfiles", "same_pkg_direct_rdeps", "siblings")
CONFIGURED_FUNCTIONS: Signatures = {
    **{name: parameters for name, parameters in FUNCTIONS.items() if name not in _OF_PACKAGES},
    "config": "ew",
}
_OPERATORS = {"+": "+", "union": "+", "-": "-", "except": "-", "^": "^", "intersect": "^"}
_KEYWORDS = ("let", "in", "set", "union", "except", "intersect")
# Parsing and evaluation recurse.
_MAX_NESTING = 100
_TOKEN = re.compile(
    r"""(?P<space>\s+) | (?P<quoted>"[^"]*"|'[^']*') | (?P<mark>[-+^(),=])
    | (?P<word>@@[\w*/@.:$~\[\]+-]*|[\w*/@.:$~\[\]-]+) | (?P<stray>.)""",
    re.VERBOSE,
)


class Literal(NamedTuple):
    """Target patterns."""

    patterns: tuple[str, ...]


class Variable(NamedTuple):
    name: str


class Let(NamedTuple):
    name: str
    value: "Expression"
    body: "Expression"


class Call(NamedTuple):
    function: str
    arguments: tuple[Any, ...]


class Chain(NamedTuple):
    """Set operations, which all bind equally and from the left."""

    first: "Expression"
    rest: "tuple[tuple[str, Expression], ...]"


Expression = Literal | Variable | Let | Call | Chain


class _Token(NamedTuple):
    # "word", "quoted", "end", "stray", or the mark or keyword itself.
    kind: str
    text: str
    position: int


def parse(text: str, functions: Signatures = FUNCTIONS) -> Expression:
    parser = _Parser(text, functions)
    expression = parser.expression((), 0)
    parser.take("an operator or the end", "end")
    return expression


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and every one inside it."""
    yield expression
    inner: list[Any] = []
    match expression:
        case Let(_, value, body):
            inner = [value, body]
        case Call(_, arguments):
            inner = [argument for argument in arguments if isinstance(argument, Expression)]
        case Chain(first, rest):
            inner = [first, *(operand for _, operand in rest)]
    for part in inner:
        yield from parts(part)


def patterns(expression: Expression) -> list[str]:
    return [text for part in parts(expression) if isinstance(part, Literal) for text in part.patterns]


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup or "", match[0]
        if kind != "space":
            kind = word if kind == "mark" or word in _KEYWORDS else kind
            yield _Token(kind, word[1:-1] if kind == "quoted" else word, match.start())
    yield _Token("end", "", len(text))


class _Parser:
    def __init__(self, text: str, functions: Signatures) -> None:
        self._text = text
        self._functions = functions
        self._tokens = _tokens(text)
        self._next = next(self._tokens)

    def expression(self, bound: tuple[str, ...], depth: int) -> Expression:
        if depth > _MAX_NESTING:
            raise self._error(f"it is nested more than {_MAX_NESTING} deep", self._next)
        first, rest = self._operand(bound, depth + 1), []
        while (operator := self._next.kind) in _OPERATORS:
            self._skip(operator)
            rest.append((_OPERATORS[operator], self._operand(bound, depth + 1)))
        return Chain(first, tuple(rest)) if rest else first

    def take(self, wanted: str, *kinds: str) -> _Token:
        token = self._next
        if token.kind == "stray" and token.text in "'\"":
            raise self._error("this quote is never closed", token)
        if token.kind not in kinds:
            found = "the query ends" if token.kind == "end" else f"found {token.text!r}"
            hint = "put a word with such characters in quotes" if token.kind == "stray" else None
            raise self._error(f"expected {wanted}, but {found}", token, hint)
        self._skip(token.kind)
        return token

    def _skip(self, kind: str) -> bool:
        found = self._next.kind == kind
        if found:
            self._next = next(self._tokens, self._next)
        return found

    def _operand(self, bound: tuple[str, ...], depth: int) -> Expression:
        token = self.take("a target pattern or a function", "word", "quoted", "(", "let", "set")
        if token.kind == "(":
            inner = self.expression(bound, depth)
            self.take("')'", ")")
            return inner
        if token.kind == "let":
            name = self.take("a variable's name", "word").text
            self.take("'='", "=")
            value = self.expression(bound, depth)
            self.take("'in'", "in")
            return Let(name, value, self.expression((*bound, name), depth))
        if token.kind == "set":
            self.take("'('", "(")
            words = []
            while (word := self.take("a target pattern or ')'", "word", "quoted", ")")).kind != ")":
                words.append(word.text)
            return Literal(tuple(words))
        if token.kind == "word" and self._skip("("):
            return self._call(token, bound, depth)
        if token.kind == "word" and token.text.startswith("$"):
            if token.text[1:] not in bound:
                raise self._error(f"no 'let' defines {token.text}", token)
            return Variable(token.text[1:])
        return Literal((token.text,))

    def _call(self, name: _Token, bound: tuple[str, ...], depth: int) -> Call:
        if name.text not in self._functions:
            hint = did_you_mean(name.text, self._functions)
            if name.text in (*FUNCTIONS, *CONFIGURED_FUNCTIONS):
                hint = f"it is a function of '{'query' if name.text in FUNCTIONS else 'cquery'}'"
            raise self._error(f"there is no function '{name.text}'", name, hint)
        arguments: list[Any] = []
        for parameter in self._functions[name.text]:
            if parameter == "n" and self._next.kind != ",":
                break
            if arguments:
                self.take(f"',' and another argument of {name.text}()", ",")
            arguments.append(self.expression(bound, depth) if parameter == "e" else self._word(parameter))
        self.take(f"')' to end {name.text}()", ")")
        return Call(name.text, tuple(arguments))

    def _word(self, parameter: str) -> str | int | re.Pattern[str]:
        token = self.take("a number" if parameter == "n" else "a word", "word", "quoted")
        if parameter == "n":
            if not re.fullmatch(r"[0-9]{1,9}", token.text):
                raise self._error(f"expected a number, but found {token.text!r}", token)
            return int(token.text)
        try:
            return re.compile(token.text) if parameter == "r" else token.text
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            raise self._error(f"this is no regular expression: {error}", token) from None

    def _error(self, problem: str, token: _Token, hint: str | None = None) -> UserError:
        start = max(token.position - 60, 0)
        shown = "".join(c if c.isprintable() else " " for c in self._text[start : start + 100])
        message = f"invalid query: {problem}\n  {shown}\n  {' ' * (token.position - start)}^"
        return UserError(message, hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE)
