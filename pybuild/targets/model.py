"""A typed target, its kind, and the types of its options."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pybuild.errors import UserError, did_you_mean

# Where a configuration keeps the attributes of its target's kind, for rules to read.
KIND_ATTRS = "_kind"
# The attribute of a kind that LLVM compiles for: its triple when there is no `mtriple`; "" for the host's.
LLVM_TRIPLE = "llvm_triple"
MAX_NESTING = 8
_PLAIN_TYPES = ("bool", "int", "string", "target")
_CONTAINER = re.compile(r"(?:array<|(map)<string,)(.+)>")


class OptionType(NamedTuple):
    name: str
    # The type of an array's elements, or of a map's values.
    element: "OptionType | None" = None

    @classmethod
    def parse(cls, text: str) -> "OptionType":
        text = text.replace(" ", "")
        if text in _PLAIN_TYPES:
            return cls(text)
        if text.count("<") <= MAX_NESTING and (container := _CONTAINER.fullmatch(text)):
            return cls(container[1] or "array", cls.parse(container[2]))
        every = f"the types are {', '.join(_PLAIN_TYPES)}, array<T> and map<string, T>"
        raise UserError(f"there is no type '{text}'", hint=did_you_mean(text, _PLAIN_TYPES) or every)

    def __str__(self) -> str:
        if self.element is None:
            return self.name
        return f"array<{self.element}>" if self.name == "array" else f"map<string, {self.element}>"


@dataclass(frozen=True, slots=True)
class Option:
    type: OptionType
    doc: str = ""
    default: Any = None
    # Other defaults, each for the values of `mcpu` that match a pattern such as "gfx1*".
    default_by_mcpu: Mapping[str, Any] = field(default_factory=dict)
    # If not empty, the only values allowed.
    values: tuple[Any, ...] = ()


_STRING = OptionType("string")
COMMON_OPTIONS = {
    "device": Option(_STRING, "The family of device. It becomes one of the keys."),
    "host": Option(OptionType("target"), "The target of the code that drives the device."),
    "keys": Option(OptionType("array", _STRING), "Words to select on, ahead of the kind's own."),
    "libs": Option(OptionType("array", _STRING), "Libraries that the device has."),
    "model": Option(_STRING, "The product's name."),
    "tag": Option(_STRING, "A short name for the target."),
}


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    # Those of COMMON_OPTIONS among them.
    options: Mapping[str, Option]
    default_keys: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    doc: str = ""


@dataclass(frozen=True, slots=True)
class TypedTarget:
    kind: Kind
    tag: str
    keys: tuple[str, ...]
    # With the defaults filled in. `host` is one of them.
    options: Mapping[str, Any]

    @property
    def cpu(self) -> str:
        return str(self.options.get("mcpu") or self.options.get("arch") or "")

    def to_json(self) -> str:
        """The flat form, which reads back as an equal target."""
        return json.dumps(self, default=_flat, ensure_ascii=False)

    def canonical(self) -> str:
        """What a configuration holds: all that a rule can see. A tag is only a name, so it is left out."""
        return json.dumps(self, default=_visible_to_rules, sort_keys=True)


def _flat(target: TypedTarget) -> dict[str, Any]:
    options = dict(sorted(target.options.items()))
    return {"kind": target.kind.name, "tag": target.tag, "keys": target.keys, **options}


def _visible_to_rules(target: TypedTarget) -> dict[str, Any]:
    return {"kind": target.kind.name, KIND_ATTRS: target.kind.attrs, "keys": target.keys, **target.options}
