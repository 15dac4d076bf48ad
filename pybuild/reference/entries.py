"""What there is to say about one name: a rule, a macro, a provider or a plain value."""

import ast
import dataclasses
import inspect
import json
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from pybuild.api.attribute import Attribute
from pybuild.api.core_rules import CORE_RULES
from pybuild.api.label import Label
from pybuild.api.providers import Provider
from pybuild.api.rule import COMMON_ATTRIBUTES, EXECUTABLE_ATTRIBUTES, TEST_ATTRIBUTES, Aspect, RuleKind
from pybuild.loading.predeclared import DEFINITIONS, PredeclaredNames
from pybuild.reference.reader import Reader, Symbol
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import Function

_SHARED = {*COMMON_ATTRIBUTES.values(), *EXECUTABLE_ATTRIBUTES.values(), *TEST_ATTRIBUTES.values()}
_ARGS_SECTION = re.compile(r"^Args:\n((?:[ \t].*\n?|\n)*)", re.MULTILINE)
_ARGUMENT = re.compile(r"^\**(\w+)[^:\n]*:(.*(?:\n[ \t].*)*)", re.MULTILINE)

# In the `doc` of an attribute that a macro fills in.
_NOT_THE_USERS = "The macro sets this."


@dataclass(frozen=True, slots=True)
class Member:
    """An attribute, a parameter or a field."""

    name: str
    doc: str = ""
    type: str = ""
    # As Starlark text; empty if it is not worth stating.
    default: str = ""
    required: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    # "rule", "test rule", "aspect", "function", "provider" or "value". A macro counts as the rule it wraps.
    kind: str
    doc: str
    members: tuple[Member, ...] = ()
    # The file to load it from; None if it needs no `load`.
    load_from: Label | None = None
    defined_in: Label | None = None

    @property
    def summary(self) -> str:
        return re.split(r"(?<=\.) (?=[A-Z`])", _one_line(self.doc.partition("\n\n")[0]))[0]


def builtin_names(reader: Reader) -> list[str]:
    return [*reader.public_names(DEFINITIONS), *CORE_RULES]


def describe_builtin(reader: Reader, name: str) -> Entry:
    if name in CORE_RULES:
        return _of_definition(name, CORE_RULES[name])
    entry, predeclared = describe(reader, DEFINITIONS, name), PredeclaredNames()
    needs_load = not predeclared.rules([name]) and not predeclared.symbols([name])
    return entry if needs_load else dataclasses.replace(entry, load_from=None)


def describe(reader: Reader, file: Label, name: str) -> Entry:
    symbol = reader.symbol(file, name)
    return dataclasses.replace(_of_symbol(reader, symbol), name=name, load_from=file, defined_in=symbol.file)


def _of_symbol(reader: Reader, symbol: Symbol) -> Entry:
    if isinstance(symbol.statement, ast.FunctionDef):
        return _of_function(reader, symbol.file, symbol.statement)
    value = reader.value(symbol)
    if isinstance(value, (RuleKind, Aspect)):
        return _of_definition(symbol.name, value)
    call = getattr(symbol.statement, "value", None)
    keywords = {keyword.arg: keyword.value for keyword in call.keywords} if isinstance(call, ast.Call) else {}
    if isinstance(value, Provider):
        docs = _literal_texts(keywords.get("fields"))
        fields = tuple(Member(name, docs.get(name, "")) for name in value.allowed or ())
        return Entry(symbol.name, "provider", inspect.cleandoc(value.doc), fields)
    if isinstance(value, dict) and all(isinstance(item, Attribute) for item in value.values()):
        return Entry(symbol.name, "value", symbol.comment or "Attributes for a rule.", _attributes(value))
    if isinstance(call, ast.Call) and ast.unparse(call.func) == "struct":
        names = ", ".join(f"`{name}`" for name in keywords if name)
        return Entry(symbol.name, "value", f"{symbol.comment}\n\nA struct of {names}.".strip())
    shown = f"`{starlark_repr(value)}`" if isinstance(value, (str, int, list, dict)) else ""
    return Entry(symbol.name, "value", f"{symbol.comment}\n\n{shown}".strip())


def _of_definition(name: str, definition: RuleKind | Aspect) -> Entry:
    kind = "aspect" if isinstance(definition, Aspect) else "test rule" if definition.test else "rule"
    return Entry(name, kind, inspect.cleandoc(definition.doc), _attributes(definition.attributes))


def _attributes(attributes: dict[str, Attribute]) -> tuple[Member, ...]:
    return tuple(
        Member(
            name, _attribute_doc(attribute), attribute.type, _shown(attribute.default), attribute.mandatory
        )
        for name, attribute in attributes.items()
        if name[0] != "_" and attribute not in _SHARED and name not in COMMON_ATTRIBUTES
    )


def _attribute_doc(attribute: Attribute) -> str:
    values = ", ".join(f"`{starlark_repr(value)}`" for value in attribute.values)
    return _one_line(attribute.doc + (f" One of {values}." if values else ""))


def _shown(default: Any) -> str:
    if isinstance(default, Label):
        return json.dumps(str(default))
    if isinstance(default, list) and default:
        return f"[{', '.join(map(_shown, default))}]"
    return "" if isinstance(default, Function) or default in (None, "", [], {}) else starlark_repr(default)


def _of_function(reader: Reader, file: Label, function: ast.FunctionDef) -> Entry:
    """A macro has its own parameters, then the attributes that it lets through to a rule."""
    doc, docs = _split_docstring(ast.get_docstring(function) or "")
    wrapped, given = _wrapped_rule(reader, file, function)
    attributes = {member.name: member for member in wrapped.members} if wrapped else {}
    members = []
    for name, default in _parameters(function.args):
        own = Member(name, docs.get(name, ""), default=_written(default), required=default is None)
        if name in attributes and name in given and ast.unparse(given[name]) == name:
            own = dataclasses.replace(own, type=attributes[name].type, doc=own.doc or attributes[name].doc)
        if not (wrapped and name == "name" and own.required):
            members.append(own)
    taken = {*given, *(member.name for member in members)}
    members += [
        member
        for name, member in attributes.items()
        if name not in taken and _NOT_THE_USERS not in member.doc
    ]
    if not wrapped:
        rest = (("*", function.args.vararg), ("**", function.args.kwarg))
        members += [Member(stars + each.arg, docs.get(each.arg, "")) for stars, each in rest if each]
        return Entry(function.name, "function", doc, tuple(members))
    return Entry(function.name, wrapped.kind, doc or wrapped.doc, tuple(members))


def _wrapped_rule(
    reader: Reader, file: Label, function: ast.FunctionDef
) -> tuple[Entry | None, dict[str, ast.expr]]:
    """The first rule that gets the function's `**kwargs`, and what else that call passes by name."""
    rest = function.args.kwarg
    for call in ast.walk(function) if rest else ():
        if not (rest and isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            continue
        spread = [node for keyword in call.keywords if not keyword.arg for node in ast.walk(keyword.value)]
        if not any(isinstance(node, ast.Name) and node.id == rest.arg for node in spread):
            continue
        callee = reader.find(file, call.func.id)
        if callee and callee.statement is not function:
            entry = _of_symbol(reader, callee)
            if entry.kind.endswith("rule"):
                return entry, {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return None, {}


def _parameters(arguments: ast.arguments) -> list[tuple[str, ast.expr | None]]:
    padding = [None] * (len(arguments.args) - len(arguments.defaults))
    defaults = [*padding, *arguments.defaults, *arguments.kw_defaults]
    names = [argument.arg for argument in (*arguments.args, *arguments.kwonlyargs)]
    return list(zip(names, defaults, strict=True))


def _written(default: ast.expr | None) -> str:
    try:
        return _shown(ast.literal_eval(default)) if default else ""
    except ValueError:
        return ast.unparse(default) if default else ""


def _split_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The text without its `Args:` section, and what that section says of each parameter."""
    section = _ARGS_SECTION.search(docstring)
    found = _ARGUMENT.findall(textwrap.dedent(section[1])) if section else []
    docs = {name: _one_line(text) for name, text in found}
    return _ARGS_SECTION.sub("", docstring).strip(), {name: _capital(text) for name, text in docs.items()}


def _literal_texts(node: ast.expr | None) -> dict[Any, str]:
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return {
        key.value: _one_line(str(value.value))
        for key, value in pairs
        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant)
    }


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _one_line(text: str) -> str:
    return " ".join(text.split())
