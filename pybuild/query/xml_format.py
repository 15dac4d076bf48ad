"""`--output=xml`, in Bazel's schema."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pybuild.api.attribute import OUTPUT_TYPES, Attribute
from pybuild.api.label import Label
from pybuild.api.rule import OutputFile, PackageGroup, Rule, SourceFile
from pybuild.api.select import Branches, Select
from pybuild.query.attributes import in_order
from pybuild.query.evaluation import possible_values
from pybuild.query.targets import TargetGraph, package_groups

_ESCAPES = {code: f"&#{code};" for code in (*range(1, 32), *range(0x7F, 0xA0), 0x2028)} | {
    ord(character): f"&{name};" for character, name in zip('&<>"', ("amp", "lt", "gt", "quot"), strict=True)
}
# A byte that is no part of a character would make the document invalid.
_ESCAPES |= {0xDC00 + byte: f"&#{byte};" for byte in range(0x80, 0x100)}


class _Element(NamedTuple):
    """ElementTree writes XML 1.0, which has no way to say a control character."""

    tag: str
    attributes: dict[str, str]
    children: Iterable["_Element"] = ()

    def lines(self, indent: str) -> Iterator[str]:
        given = sorted(self.attributes.items())
        start = f"{indent}<{self.tag}" + "".join(
            f' {key}="{text.translate(_ESCAPES)}"' for key, text in given
        )
        inner = [line for child in self.children for line in child.lines(indent + "    ")]
        yield from (f"{start}>", *inner, f"{indent}</{self.tag}>") if inner else (f"{start}/>",)


def as_xml(targets: TargetGraph, labels: list[Label], with_defaults: bool) -> Iterator[str]:
    yield '<?xml version="1.1" encoding="UTF-8" standalone="no"?>'
    elements = _Elements(targets, with_defaults)
    yield from _Element("query", {"version": "2"}, map(elements.of_target, labels)).lines("")


class _Elements:
    def __init__(self, targets: TargetGraph, with_defaults: bool) -> None:
        self._targets = targets
        self._name = targets.name
        self._with_defaults = with_defaults

    def of_target(self, label: Label) -> _Element:
        common = {"name": self._name(label), "location": str(self._targets.location(label))}
        match declared := self._targets.declaration(label):
            case Rule():
                return _Element("rule", {"class": declared.kind.name, **common}, self._in_rule(declared))
            case OutputFile():
                return _Element("generated-file", {"generating-rule": self._name(declared.rule), **common})
            case PackageGroup():
                packages = sorted(map(self._package_specification, declared.packages), key=_rank)
                lists = {"includes": list(declared.includes), "packages": packages}
                return _Element("package-group", common, itertools.starmap(self._named, lists.items()))
            case SourceFile() if label.name.startswith("BUILD") and label is self._targets.build_file(label):
                children = [
                    *self._references("load", self._loaded_by(label)),
                    *self._features("feature", label),
                    *self._visibility(declared),
                ]
                return _Element("source-file", {**common, "package_contains_errors": "false"}, children)
        return _Element("source-file", common, self._visibility(declared))

    def _in_rule(self, rule: Rule) -> Iterator[_Element]:
        values = self._targets.written(rule.label)
        if self._with_defaults:
            values = {
                name: self._targets.attribute(rule.label, name) for name in rule.kind.attributes
            } | values
        for name, value in in_order(rule, values).items():
            attribute = rule.kind.attributes.get(name)
            if attribute and isinstance(value, Select):
                value = _with_default(value, attribute)
            yield self._named(name, value, attribute.type if attribute else "")
        yield from self._references("rule-input", self._targets.inputs(rule))
        outputs = (
            x for entry in rule.outputs.values() for x in (entry if isinstance(entry, list) else [entry])
        )
        yield from self._references("rule-output", outputs)
        yield from self._features("rule-default-setting", rule.label)

    def _named(self, name: str, value: Any, type: str = "") -> _Element:
        shown = {"name": "$" + name[1:] if name[0] == "_" else name}
        if isinstance(value, Select):
            value, is_one = _flattened(value, type)
            if not is_one:
                return _Element("boolean" if type == "bool" else type, {**shown, "configurable": "yes"})
        tag, attributes, children = self._value(value, "output" if type in OUTPUT_TYPES else "label")
        return _Element(tag, attributes | shown, children)

    def _value(self, value: Any, label_tag: str = "label") -> _Element:
        match value:
            case None:
                return _Element(label_tag, {})
            case list():
                return _Element("list", {}, [self._value(item, label_tag) for item in value])
            case dict():
                return _Element(
                    "dict", {}, [_Element("pair", {}, map(self._value, x)) for x in value.items()]
                )
            case Label():
                return _Element(label_tag, {"value": self._name(value)})
            case bool():
                return _Element("boolean", {"value": "true" if value else "false"})
        return _Element("int" if isinstance(value, int) else "string", {"value": str(value)})

    def _references(self, tag: str, labels: Iterable[Label]) -> list[_Element]:
        return [_Element(tag, {"name": self._name(label)}) for label in labels]

    def _features(self, tag: str, label: Label) -> list[_Element]:
        features = self._targets.package(label).defaults.get("features", ())
        return [_Element(tag, {"name": name}) for name in sorted(set(features))]

    def _visibility(self, file: SourceFile) -> list[_Element]:
        groups = self._references("package-group", package_groups(file.visibility))
        return groups + self._references("visibility-label", file.visibility)

    def _loaded_by(self, build_file: Label) -> list[Label]:
        found = list(dict.fromkeys(self._targets.loads(build_file)))
        for file in found:
            found += (loaded for loaded in self._targets.loads(file) if loaded not in found)
        return found

    def _package_specification(self, text: str) -> str:
        sign, at, rest = text.partition("@")
        repo_name, _, path = rest.partition("//")
        return f"{sign}{self._name(Label(repo_name, '', 'x')).partition('//')[0]}//{path}" if at else text


def _rank(specification: str) -> tuple[bool, bool]:
    return specification.startswith("-"), specification.endswith("...")


def _with_default(select: Select, attribute: Attribute) -> Select:
    """A branch that is None stands for it."""
    default = attribute.default if isinstance(attribute.default, (str, int, list, dict, Label)) else None

    def filled(branches: Branches) -> Branches:
        values = {key: default if value is None else value for key, value in branches.values.items()}
        return Branches(values, branches.no_match_error)

    return Select(tuple(filled(part) if isinstance(part, Branches) else part for part in select.parts))


def _flattened(select: Select, type: str) -> tuple[Any, bool]:
    """The members of all branches of a list or a dict; of another type, its value if it has only one."""
    if type.endswith("_dict"):
        merged: dict[Any, Any] = {}
        for each in select.alternatives():
            merged |= {key: item for key, item in each.items() if key not in merged}
        return merged, True
    if type.endswith("_list"):
        items = [item for each in select.alternatives() for item in each]
        return list(dict.fromkeys(items)) if type == "label_list" else items, True
    values = list(itertools.islice(possible_values(select), 2))
    return next(iter(values), None), len(values) < 2
