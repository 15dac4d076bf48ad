"""Command lines that are put together only when their action runs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pybuild.api.depset import Depset
from pybuild.api.file import File, Shape, TreeFile
from pybuild.api.label import Label
from pybuild.errors import UserError
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import Function, Held, HostObject, type_name

_FORMATS = ("shell", "multiline", "flag_per_line", "gcc")
_PLAIN_WORD = re.compile(r"[\w@%+:,./-][\w@%+:,./~-]*", re.ASCII)
Values = list[Any] | Depset
# The prelude runs `map_each` at once and passes its results, unless it must wait for a directory.
Mapping = Function | list[Any] | None


class Expander(HostObject):
    """What a command line needs from the executor."""

    starlark_type = "DirectoryExpander"
    methods = ("expand",)

    def __init__(self, list_directory: Callable[[File], list[str]], call: Callable[..., Any]) -> None:
        self._list_directory = list_directory
        self.call = call

    def expand(self, file: File) -> list[File]:
        return [TreeFile(file, path) for path in self._list_directory(file)] if file.is_directory else [file]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, File):
        return value.path
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, Label) else starlark_repr(value)


def _check_format(template: str | None) -> None:
    if template is not None and [part[:1] for part in template.replace("%%", "").split("%")[1:]] != ["s"]:
        raise UserError(
            f"the format {template!r} must hold exactly one '%s'", hint="write a percent sign as '%%'"
        )


def _mapped_strings(result: Any) -> list[str]:
    strings = [] if result is None else [result] if isinstance(result, str) else result
    if type(strings) not in (list, tuple) or not all(isinstance(item, str) for item in strings):
        raise UserError(
            f"map_each must return a string, a list of strings or None, not {starlark_repr(result)}"
        )
    return list(strings)


def _items(values: Values) -> list[Any]:
    return values.to_list() if isinstance(values, Depset) else list(values)


@dataclass(slots=True)
class Vector:
    name: str | None
    values: Values
    map_each: Function | None
    format_each: str | None
    omit_if_empty: bool
    uniquify: bool
    expand_directories: bool
    before_each: str | None = None
    terminate_with: str | None = None
    join_with: str | None = None
    format_joined: str | None = None

    def expand(self, expander: Expander | None) -> list[str]:
        items = _items(self.values)
        if expander and self.expand_directories:
            items = [x for item in items for x in (expander.expand(item) if type(item) is File else (item,))]
        if self.map_each and expander:
            extra = [expander] if len(self.map_each.parameters or ()) == 2 else []
            strings = [
                s for item in items for s in _mapped_strings(expander.call(self.map_each, item, *extra))
            ]
        else:
            strings = list(map(_text, items))
        if self.format_each:
            strings = [self.format_each % string for string in strings]
        if self.uniquify:
            strings = list(dict.fromkeys(strings))
        if not strings and self.omit_if_empty:
            return []
        if self.join_with is not None:
            strings = [(self.format_joined or "%s") % self.join_with.join(strings)]
        elif self.before_each is not None:
            strings = [word for string in strings for word in (self.before_each, string)]
        return [word for word in (self.name, *strings, self.terminate_with) if word is not None]


class Args(HostObject):
    __slots__ = ("_frozen", "_parts", "file_format", "param_file_argument", "use_always")
    starlark_type = "Args"
    methods = ("add", "add_all", "add_joined", "set_param_file_format", "use_param_file")
    keeps_functions = True

    def __init__(self) -> None:
        self._parts: list[tuple[str, ...] | Vector] = []
        self._frozen = False
        self.file_format = "shell"
        self.param_file_argument: str | None = None
        self.use_always = False

    def stored(self) -> tuple[Any, ...]:
        """What `restored` takes."""
        return self._parts, self.file_format, self.param_file_argument, self.use_always

    @classmethod
    def restored(cls, *stored: Any) -> "Args":
        args = cls()
        args._parts, args.file_format, args.param_file_argument, args.use_always = stored
        args.freeze()
        return args

    def freeze(self) -> None:
        self._frozen = True

    def _append(self, part: tuple[str, ...] | Vector) -> "Args":
        if self._frozen:
            raise UserError("these Args belong to another target and cannot be changed")
        self._parts.append(part)
        return self

    def add(self, arg_name_or_value: Any, value: Any = ..., *, format: str | None = None) -> "Args":
        *name, value = (arg_name_or_value,) if value is ... else (arg_name_or_value, value)
        if type(value) in (list, tuple, Depset) or (isinstance(value, File) and value.is_directory):
            kind = "directory" if isinstance(value, File) else type_name(value)
            raise UserError(f"add() takes a single value, not a {kind}", hint="use add_all() or add_joined()")
        _check_format(format)
        return self._append((*map(_text, name), format % _text(value) if format else _text(value)))

    def add_all(
        self,
        arg_name_or_values: str | Values,
        values: Values | None = None,
        *,
        map_each: Mapping = None,
        format_each: str | None = None,
        before_each: str | None = None,
        omit_if_empty: bool = True,
        uniquify: bool = False,
        expand_directories: bool = True,
        terminate_with: str | None = None,
        allow_closure: bool = False,
    ) -> "Args":
        _check_format(format_each)
        start = _vector_start(arg_name_or_values, values, map_each)
        options = (*start, format_each, omit_if_empty, uniquify, expand_directories)
        return self._append(Vector(*options, before_each, terminate_with))

    def add_joined(
        self,
        arg_name_or_values: str | Values,
        values: Values | None = None,
        *,
        join_with: str,
        map_each: Mapping = None,
        format_each: str | None = None,
        format_joined: str | None = None,
        omit_if_empty: bool = True,
        uniquify: bool = False,
        expand_directories: bool = True,
        allow_closure: bool = False,
    ) -> "Args":
        _check_format(format_each)
        _check_format(format_joined)
        start = _vector_start(arg_name_or_values, values, map_each)
        options = (*start, format_each, omit_if_empty, uniquify, expand_directories)
        return self._append(Vector(*options, join_with=join_with, format_joined=format_joined))

    def starlark_getattr(self, name: str) -> Any:
        if name != "items_to_map":
            raise AttributeError(name)
        return _items_to_map

    def use_param_file(self, param_file_arg: str, *, use_always: bool = False) -> "Args":
        _check_format(param_file_arg)
        self.param_file_argument, self.use_always = param_file_arg, use_always
        return self

    def set_param_file_format(self, format: str) -> "Args":
        if format not in _FORMATS:
            raise UserError(f"the format of a parameter file is one of {', '.join(_FORMATS)}, not {format!r}")
        self.file_format = format
        return self

    def directories(self) -> list[File]:
        """The generated directories whose content decides the command line."""
        vectors = [part for part in self._parts if isinstance(part, Vector)]
        values = [part.values for part in vectors if _may_hold_directories(part.values)]
        return [item for each in values for item in _items(each) if _is_directory(item)]

    def mappers(self) -> list[Function | Held]:
        """The `map_each` functions that wait for a directory."""
        return [part.map_each.in_heap() for part in self._parts if isinstance(part, Vector) and part.map_each]

    def expand(self, expander: Expander | None) -> list[str]:
        """Without an expander, directories stay as they are."""
        return [word for group in self._groups(expander) for word in group]

    def file_content(self, expander: Expander | None) -> str:
        return self._quoted(self._lines(expander))

    def parameter_file(self, expander: Expander | None) -> tuple[str, list[str]]:
        """Its content, and the words that stay on the command line."""
        lines = self._lines(expander)
        if self.file_format != "flag_per_line":
            return self._quoted(lines), []
        flags = [line for line in lines if line.startswith("--")]
        return self._quoted(flags), [line for line in lines if not line.startswith("--")]

    def _lines(self, expander: Expander | None) -> list[str]:
        if self.file_format != "flag_per_line":
            return self.expand(expander)
        return [f"{g[0]}={' '.join(g[1:])}" if len(g) > 1 else g[0] for g in self._groups(expander) if g]

    def _quoted(self, lines: list[str]) -> str:
        quoted = {"shell": _shell_word, "gcc": _gcc_word}.get(self.file_format, str)
        return "".join(quoted(line) + "\n" for line in lines)

    def _groups(self, expander: Expander | None) -> list[Any]:
        return [part.expand(expander) if isinstance(part, Vector) else part for part in self._parts]

    def starlark_repr(self) -> str:
        return " ".join(self.expand(None))


def _shell_word(text: str) -> str:
    """Quoted exactly as Bazel does, since tools parse this format by hand."""
    return text if _PLAIN_WORD.fullmatch(text) else "'" + text.replace("'", "'\\''") + "'"


def _gcc_word(text: str) -> str:
    """In the response files of GCC and LLVM, a backslash escapes even between single quotes."""
    return re.sub(r"""[\s"'\\]""", r"\\\g<0>", text) or '""'


def _is_directory(item: Any) -> bool:
    return type(item) is File and item.is_directory


def _has_directory(items: Iterable[Any]) -> bool:
    return Shape.DIRECTORY in [item.shape for item in items if type(item) is File]


def _may_hold_directories(values: Values) -> bool:
    """A depset remembers the answer, so that the parts which many share are looked through once."""
    if not isinstance(values, Depset):
        return _has_directory(values)
    pending = [values] if values.element_type is File else []
    while pending:
        last = pending.pop()
        if last.holds_directories is None:
            parts = [child for child in last.children if type(child) is Depset]
            if unknown := [part for part in parts if part.holds_directories is None]:
                pending += (last, *unknown)
            else:
                inherited = any(part.holds_directories for part in parts)
                last.holds_directories = inherited or _has_directory(last.children)
    return bool(values.holds_directories)


def _name_and_values(first: str | Values, second: Values | None) -> tuple[str | None, Values]:
    if isinstance(first, str) and second is not None:
        return first, second
    if isinstance(first, str) or second is not None:
        raise UserError("this takes a list or a depset, perhaps after the name of an option")
    return None, first


def _vector_start(
    first: str | Values, second: Values | None, map_each: Mapping
) -> tuple[str | None, Values, Function | None]:
    name, values = _name_and_values(first, second)
    if isinstance(map_each, list):
        return name, [string for result in map_each for string in _mapped_strings(result)], None
    return name, values, map_each


def _items_to_map(
    arg_name_or_values: str | Values, values: Values | None = None, **options: Any
) -> list[Any] | None:
    """What the prelude should give to `map_each` now, or None if a directory must be expanded first."""
    items = _items(_name_and_values(arg_name_or_values, values)[1])
    return None if options.get("expand_directories", True) and _has_directory(items) else items
