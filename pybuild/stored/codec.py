"""An analysis as plain data, with no absolute path in it.

Each value has a position, and is made only of earlier ones, so what is shared stays shared and no depth needs
recursion. The last is the analysis. The data starts with a line of JSON: the scalars, and null for any other
value. 32-bit numbers follow, for each of those: its position, its kind, the count of its parts, and theirs.
"""

import dataclasses
import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from pybuild.analysis.request import Analysis, Goal
from pybuild.api import action as actions
from pybuild.api.args import Args, Vector
from pybuild.api.configuration import Configuration
from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.file import File, Shape
from pybuild.api.label import Label, join
from pybuild.api.runfiles import Runfiles
from pybuild.api.target import Target
from pybuild.api.work_folder import WorkFolder
from pybuild.repositories.catalog import Repository
from pybuild.starlark.values import struct

T = TypeVar("T")
Repositories = Callable[[str], Repository]

_ACTIONS = (
    actions.SpawnAction, actions.TestAction, actions.WriteAction, actions.TemplateAction,
    actions.SymlinkAction, actions.RunfilesAction, actions.ReportAction,
)  # fmt: skip
# These are stored field by field.
_RECORDS: dict[str, Any] = {each.__name__: each for each in (*_ACTIONS, Analysis, Vector, Target, WorkFolder)}
# What `build` and `test` read of a target.
_TARGET_FIELDS = ("label", "configuration", "incompatible", "tests", "actual")
_KINDS = (
    "Label", "Depset", "tuple", "record", "source", "output", "Goal", "Args", "list", "dict", "frozenset",
    "bytes", "Runfiles", "Configuration",
)  # fmt: skip
_SHAPES = {shape.value: shape for shape in Shape}


class Unstorable(Exception):
    """It holds something that only this process has, such as a `map_each` that waits for a directory."""


def storable(kind: type[T]) -> type[T]:
    """For a dataclass that an extension of the analysis brings."""
    _RECORDS[kind.__name__] = kind
    return kind


def encode(analysis: Analysis, repositories: Repositories) -> bytes:
    return _Encoder(repositories).encode(analysis)


def decode(data: bytes, repositories: Repositories) -> Analysis:
    """Data that `encode` did not give can raise any of LookupError, TypeError and ValueError."""

    def source(path: str, owner: Label) -> File:
        file, repository = File("", path, owner), repositories(owner.repo_name)
        file.origin, file.installation = _origin(owner, repository), repository.installation
        return file

    def output(path: str, root: str, owner: Label, shape: str, installation: str | None) -> File:
        file = File(root, path, owner, _SHAPES[shape])
        file.installation = repositories(installation).installation if installation else None
        return file

    makers: dict[str, Callable[..., Any]] = {
        "tuple": lambda *items: items,
        "list": lambda *items: list(items),
        "frozenset": lambda *items: frozenset(items),
        "dict": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
        "bytes": str.encode,
        "Label": Label,
        "source": source,
        "output": output,
        "Depset": lambda order, *children: Depset(children, File, order) if children else EMPTY,
        "Runfiles": lambda files, *links: Runfiles(files, *map(_links, links)),
        "Args": Args.restored,
        "Goal": Goal,
        "Configuration": lambda options, baseline: Configuration.of(options, baseline),
        "record": lambda kind, names, *values: _RECORDS[kind](**dict(zip(names, values, strict=True))),
    }
    scalars, _, rest = data.partition(b"\n")
    values, numbers = json.loads(scalars), array("I", rest)
    by_kind, value_at, end = [makers[kind] for kind in _KINDS], values.__getitem__, 0
    while end < len(numbers):
        start = end + 3
        position, kind, count = numbers[end:start]
        end = start + count
        values[position] = by_kind[kind](*map(value_at, numbers[start:end]))
    if not isinstance(values[-1], Analysis):
        raise TypeError("the last entry is no analysis")
    return values[-1]


def _origin(source: Label, repository: Repository) -> str:
    return repository.path(join(source.package, source.name))


def _links(pairs: list[tuple[str, File]]) -> Depset:
    return depset([struct(path=path, target_file=file) for path, file in pairs])


class _Encoder:
    def __init__(self, repositories: Repositories) -> None:
        self._repositories = repositories
        self._scalars: list[Any] = []
        self._numbers = array("I")
        # By type, since 1 and True would be one key. A collection is known by its parts' positions.
        self._positions: defaultdict[type, dict[Any, int]] = defaultdict(dict)
        self._actions: list[actions.Action] = []

    def encode(self, analysis: Analysis) -> bytes:
        last = self._record(analysis)
        # Nothing refers to an action: it ties itself to its outputs when made. The list grows meanwhile.
        for action in self._actions:
            self._position(action)
        self._append(last)
        self._positions.clear()
        return json.dumps(self._scalars, separators=(",", ":")).encode() + b"\n" + self._numbers.tobytes()

    def _position(self, value: Any) -> int:
        kind = type(value)
        if kind in (tuple, list):
            return self._collection(kind, value)
        if kind is dict:
            return self._collection(kind, (part for item in value.items() for part in item))
        if kind is frozenset:
            return self._collection(kind, sorted(value))
        if kind is Vector or kind is Goal:
            return self._append(self._entry(value))
        if not isinstance(value, Hashable) or isinstance(value, tuple):
            raise Unstorable(f"a value of type {kind.__name__}")
        known = self._positions[kind]
        position = known.get(value)
        if position is None:
            position = known[value] = self._append(self._entry(value))
        return position

    def _collection(self, kind: type, items: Iterable[Any]) -> int:
        known, parts = self._positions[kind], tuple(map(self._position, items))
        position = known.get(parts)
        if position is None:
            position = known[parts] = self._append([kind.__name__, *parts])
        return position

    def _append(self, entry: Any) -> int:
        position = len(self._scalars)
        if type(entry) is list:
            self._numbers.extend((position, _KINDS.index(entry[0]), len(entry) - 1, *entry[1:]))
            entry = None
        self._scalars.append(entry)
        return position

    def _of(self, kind: str, *parts: Any) -> list[Any]:
        return [kind, *map(self._position, parts)]

    def _entry(self, value: Any) -> Any:
        kind = type(value)
        if kind in (str, bool, int, float) or value is None:
            return value
        if kind is File:
            return self._file(value)
        if kind is Depset:
            self._add_parts_of(value)
            return self._of("Depset", value.order, *value.children)
        if kind is Label:
            return self._of("Label", value.repo_name, value.package, value.name)
        if _RECORDS.get(kind.__name__) is kind:
            return self._record(value)
        match value:
            case Goal():
                return self._of("Goal", *value)
            case Args():
                return self._of("Args", *value.stored())
            case Runfiles():
                sets = (value.symlinks.to_list(), value.root_symlinks.to_list())
                pairs = ([(link.get("path"), link.get("target_file")) for link in links] for links in sets)
                return self._of("Runfiles", value.files, *pairs)
            case Configuration():
                return self._of("Configuration", value.options, value.baseline)
            case bytes():
                return self._of("bytes", value.decode())
        raise Unstorable(f"a value of type {kind.__name__}")

    def _file(self, file: File) -> list[Any]:
        # No other file has this path, so its position is not worth remembering.
        path = self._append(file.path)
        if file.is_source:
            if file.origin != _origin(file.owner, self._repositories(file.owner.repo_name)):
                raise Unstorable(f"the source {file.path}")
            return ["source", path, self._position(file.owner)]
        self._actions.append(file.action)
        tool = file.installation
        if tool and self._repositories(tool.name).installation != tool:
            raise Unstorable(f"the toolchain of {file.path}")
        details = (file.root_path, file.owner, file.shape.value, tool and tool.name)
        return ["output", path, *map(self._position, details)]

    def _add_parts_of(self, top: Depset) -> None:
        """The deepest first, since a chain of depsets may be longer than Python can recurse."""
        known, walk = self._positions[Depset], [(top, iter(top.children))]
        while walk:
            for child in walk[-1][1]:
                if type(child) is Depset and child not in known:
                    walk.append((child, iter(child.children)))
                    break
            else:
                part, _ = walk.pop()
                if walk:
                    known[part] = self._append(self._of("Depset", part.order, *part.children))

    def _record(self, value: Any) -> list[Any]:
        if type(value) is Target:
            fields = {name: getattr(value, name) for name in _TARGET_FIELDS} | {"visibility": ()}
            if value.tests:
                fields["dependencies"] = {"tests": value.dependencies.get("tests", [])}
        else:
            fields = {
                field.name: part
                for field in dataclasses.fields(value)
                if (part := getattr(value, field.name)) is not field.default
            }
        return self._of("record", type(value).__name__, tuple(fields), *fields.values())
