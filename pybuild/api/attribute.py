"""The attributes of rules and aspects: their types, and how a BUILD file's values are read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import ProviderChoices
from pybuild.api.select import Branches, Select
from pybuild.api.transition import Transition
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import HostObject, type_name

Reader = Callable[[Any, LabelParser], Any]


def _wrong_type(value: Any, wanted: str) -> UserError:
    hint = f"write [{starlark_repr(value)}]" if wanted == "a list" and isinstance(value, str) else None
    if type_name(value) == "select":
        hint = "a select cannot be nested; join it with '+'"
    return UserError(f"want {wanted}, but got {starlark_repr(value)} ({type_name(value)})", hint=hint)


def _string(value: Any, _: LabelParser) -> str:
    if type(value) is not str:
        raise _wrong_type(value, "a string")
    return value


def _int(value: Any, _: LabelParser) -> int:
    if type(value) is not int:
        raise _wrong_type(value, "an int")
    return value


def _bool(value: Any, _: LabelParser) -> bool:
    if not isinstance(value, int) or value not in (0, 1):
        raise _wrong_type(value, "True or False")
    return bool(value)


def _label(value: Any, parser: LabelParser) -> Label:
    if not isinstance(value, (str, Label)):
        raise _wrong_type(value, "a label")
    return parser.parse(value)


def _output(value: Any, parser: LabelParser) -> Label:
    label = _label(value, parser)
    if (label.repo_name, label.package) != (parser.repo_name, parser.package):
        raise UserError(f"the output {label} is not in this package")
    return label


def _list_of(item: Reader) -> Reader:
    def read(value: Any, parser: LabelParser) -> list[Any]:
        if type_name(value) == "depset":
            value = value.to_list()
        if type(value) not in (list, tuple):
            raise _wrong_type(value, "a list")
        return [item(element, parser) for element in value]

    return read


def _dict_of(key: Reader, item: Reader) -> Reader:
    def read(value: Any, parser: LabelParser) -> dict[Any, Any]:
        if type(value) is not dict:
            raise _wrong_type(value, "a dict")
        entries = {key(k, parser): item(v, parser) for k, v in value.items()}
        if len(entries) < len(value):
            raise UserError("two keys name the same label")
        return entries

    return read


# Each type's reader, and its value when none is given.
TYPES: dict[str, tuple[Reader, Any]] = {
    "bool": (_bool, False),
    "int": (_int, 0),
    "int_list": (_list_of(_int), []),
    "label": (_label, None),
    "label_keyed_string_dict": (_dict_of(_label, _string), {}),
    "label_list": (_list_of(_label), []),
    "output": (_output, None),
    "output_list": (_list_of(_output), []),
    "string": (_string, ""),
    "string_dict": (_dict_of(_string, _string), {}),
    "string_keyed_label_dict": (_dict_of(_string, _label), {}),
    "string_list": (_list_of(_string), []),
    "string_list_dict": (_dict_of(_string, _list_of(_string)), {}),
}
LABEL_TYPES = frozenset({"label", "label_list", "label_keyed_string_dict", "string_keyed_label_dict"})
OUTPUT_TYPES = frozenset({"output", "output_list"})


@dataclass(eq=False)
class Attribute(HostObject):
    starlark_type = "Attribute"
    keeps_functions = True

    type: str
    # A value, a Function that computes one, or None for the type's own.
    default: Any = None
    doc: str = ""
    mandatory: bool = False
    allow_empty: bool = True
    values: tuple[Any, ...] = ()
    configurable: bool = True
    # True for any file, or the endings that are allowed.
    allow_files: bool | tuple[str, ...] = False
    single_file: bool = False
    allow_rules: tuple[str, ...] = ()
    executable: bool = False
    providers: ProviderChoices = ()
    cfg: str | Transition = "target"
    aspects: tuple[Any, ...] = ()
    # False where the labels only name targets, as those of `visibility` do.
    depends: bool = True

    def __post_init__(self) -> None:
        if self.default is None:
            self.default = TYPES[self.type][1]
        self.depends = self.depends and self.type in LABEL_TYPES
        self.configurable = self.configurable and self.type not in OUTPUT_TYPES

    def read(self, value: Any, parser: LabelParser) -> Any:
        """The value as this type, with its labels parsed."""
        if not isinstance(value, Select):
            return self._read_plain(value, parser)
        if not self.configurable:
            raise UserError("it cannot be a select")
        if len(value.parts) > 1 and self.type in ("label", "bool"):
            raise UserError(f"values of type {self.type} cannot be joined")
        return Select(tuple(self._read_part(part, parser) for part in value.parts))

    def _read_part(self, part: Any, parser: LabelParser) -> Any:
        if not isinstance(part, Branches):
            return self._read_plain(part, parser)
        values = {
            parser.parse(condition): None if value is None else self._read_plain(value, parser)
            for condition, value in part.values.items()
        }
        return Branches(values, part.no_match_error)

    def _read_plain(self, value: Any, parser: LabelParser) -> Any:
        # Bazel's switches with a third state, such as `stamp`, take True and False too.
        if type(value) is bool and self.type == "int" and -1 in self.values:
            return int(value)
        return TYPES[self.type][0](value, parser)

    def check(self, value: Any) -> None:
        """Checks a value in which no select is left."""
        if self.values and value not in self.values:
            allowed = ", ".join(map(starlark_repr, self.values))
            hint = did_you_mean(str(value), map(str, self.values))
            raise UserError(f"it must be one of {allowed}, not {starlark_repr(value)}", hint=hint)
        if not self.allow_empty and not value:
            raise UserError("it cannot be empty")
        if self.type == "label_list" and len(set(value)) < len(value):
            repeated = next(label for i, label in enumerate(value) if label in value[:i])
            raise UserError(f"it names {repeated} twice")

    def labels(self, value: Any) -> Iterator[Label]:
        """The labels in a value of a label or output type, in every branch of a select."""
        for plain in value.alternatives() if isinstance(value, Select) else (value,):
            if isinstance(plain, Label):
                yield plain
            elif isinstance(plain, (list, dict)):
                yield from plain.values() if self.type == "string_keyed_label_dict" else plain  # type: ignore[union-attr]


def in_attribute(error: UserError, name: str, owner: object) -> UserError:
    told = UserError(f"in attribute '{name}' of {owner}: {error.message}", error.location, error.hint)
    told.cause, told.subject = error.cause, owner
    return told
