"""Reads what `target_kind` declares."""

import re
from typing import Any

from pybuild.errors import UserError
from pybuild.targets.model import COMMON_OPTIONS, LLVM_TRIPLE, Kind, Option, OptionType
from pybuild.targets.reader import Reader, inside

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
# The options from which TargetInfo takes its triple, CPU, features and fast math.
_COMPILER_OPTIONS = {
    "arch": "string",
    "fast-math": "bool",
    "mattr": "array<string>",
    "mcpu": "string",
    "mtriple": "string",
}


def read_kind(
    name: str, options: dict[str, Any], default_keys: list[str], attrs: dict[str, Any], doc: str = ""
) -> Kind:
    """Each of `options` is a type's name, or the fields of a `target_option`."""
    _check_name(name)
    own = {}
    for option, fields in options.items():
        with inside(f'options["{option}"]'):
            own[option] = _read_option(option, fields)
    if not isinstance(attrs.get(LLVM_TRIPLE, ""), str):
        raise UserError(f'attrs["{LLVM_TRIPLE}"] must be a string')
    return Kind(name, own | COMMON_OPTIONS, tuple(default_keys), attrs, doc)


def check_defaults(kind: Kind, reader: Reader) -> None:
    """Apart from `read_kind`, since a default may be a target of any other kind."""
    for name, option in kind.options.items():
        with inside(f'options["{name}"]'):
            for value in (*option.values, option.default, *option.default_by_mcpu.values()):
                if value is not None:
                    reader.option_value(value, option)


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UserError(f"invalid name {name!r}", hint="use a letter, then letters, digits, '_' and '-'")


def _read_option(name: str, fields: Any) -> Option:
    _check_name(name)
    if name == "kind" or name in COMMON_OPTIONS:
        raise UserError("every kind has this option already")
    match fields:
        case str():
            option = Option(OptionType.parse(fields))
        case {"type": str(type), "doc": str(doc), "values": list(values), "default_by_mcpu": dict(by_mcpu)}:
            option = Option(OptionType.parse(type), doc, fields.get("default"), by_mcpu, tuple(values))
        case _:
            raise UserError('want a type such as "int", or a valid target_option(...)')
    if _COMPILER_OPTIONS.get(name, str(option.type)) != str(option.type):
        raise UserError(f"the rules that compile read this option, so it must be {_COMPILER_OPTIONS[name]}")
    return option
