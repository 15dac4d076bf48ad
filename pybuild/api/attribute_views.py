"""`ctx.attr`, `ctx.files` and their kin: views of a rule's attributes."""

import functools
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar

from pybuild.api.attribute import Attribute
from pybuild.api.depset import is_small
from pybuild.api.file import File
from pybuild.api.rule import Definition
from pybuild.api.runfiles import FilesToRun
from pybuild.api.target import Dependencies, Target
from pybuild.api.transition import Transition
from pybuild.errors import UserError
from pybuild.starlark.host import Function, HostObject
from pybuild.starlark.values import FrozenDict, Prefetched, frozen

# What an attribute needs in order to be in a view.
_NEEDS = {
    "ctx.executable": 'declare it with executable = True and cfg = "exec"',
    "ctx.file": "declare it with allow_single_file, or use ctx.files",
    "ctx.files": "only attributes that hold labels have files; use ctx.attr",
}
# An attribute's files are listed before anyone asks, unless they are more than this many for each label.
_FILES_PER_LABEL = 32


class View(HostObject):
    """Compiled rules ask it for each member. For those of starlark-go, most are prefetched."""

    __slots__ = ("_frozen", "_names", "_read", "name")
    starlark_type = "struct"
    transient = True

    def __init__(self, name: str, names: Collection[str], read: Callable[[str], Any]) -> None:
        self.name = name
        self._names = names
        self._read = read
        self._frozen: dict[str, Any] = {}

    def starlark_getattr(self, name: str) -> Any:
        if name in self._frozen:
            return self._frozen[name]
        if name not in self._names:
            if isinstance(self._names, _Matching) and name in self._names.attributes:
                raise UserError(f"the attribute '{name}' is not in {self.name}", hint=_NEEDS.get(self.name))
            raise AttributeError(name)
        value = self._frozen[name] = frozen(self._read(name))
        return value

    def starlark_dir(self) -> Iterable[str]:
        return self._names

    def starlark_repr(self) -> str:
        return f"<{self.name}>"


class _WholeView(View):
    """All its members are prefetched, so it refers to no target and may be kept in a provider."""

    __slots__ = ()
    transient = False


class _Matching:
    """The names of the attributes that a test accepts. Usually only one is asked about."""

    __slots__ = ("_belongs", "attributes")

    def __init__(self, attributes: dict[str, Attribute], belongs: Callable[[Attribute], bool]) -> None:
        self.attributes = attributes
        self._belongs = belongs

    def __contains__(self, name: Any) -> bool:
        return name in self.attributes and self._belongs(self.attributes[name])

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self.attributes)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class AttributeViews(HostObject):
    """On its own, this is the `ctx.rule` of an aspect."""

    starlark_type = "rule_attributes"
    fields: ClassVar[tuple[str, ...]] = ("attr", "executable", "file", "files", "kind")
    transient = True

    def __init__(
        self,
        definition: Definition,
        values: dict[str, Any],
        dependencies: Dependencies,
        programs: dict[File, FilesToRun],
    ) -> None:
        self._definition = definition
        self.kind = definition.name
        self._attributes = attributes = definition.attributes
        self._values = values
        self._dependencies = dependencies
        for name, entries in dependencies.items():
            if name in attributes and attributes[name].executable:
                for _, target, _ in entries:
                    if program := target.files_to_run.executable:
                        programs[program] = target.files_to_run

    def prefetched(self) -> Prefetched:
        attributes, dependencies = self._attributes, self._dependencies
        if self._definition not in _UNSET:
            _UNSET[self._definition] = _unset(attributes)
        attr, unset_values, unset_files = _UNSET[self._definition]
        values = {
            name: value
            for name, attribute in attributes.items()
            if (value := self._values[name]) is not attribute.default and not attribute.depends
        }
        files, single_files, programs = {}, {}, {}
        for name, entries in dependencies.items():
            values[name] = self._value(name)
            if is_small([target.files for _, target, _ in entries], _FILES_PER_LABEL * len(entries)):
                files[name] = self._files(name)
            if attributes[name].single_file:
                single_files[name] = self._single_file(name)
            if attributes[name].executable:
                programs[name] = self._executable(name)
        members = {
            "attr": Prefetched(attr, values, unset_values),
            "files": Prefetched(self.files, files, unset_files if len(files) == len(dependencies) else None),
        }
        if single_files:
            members["file"] = Prefetched(self.file, single_files)
        if programs:
            members["executable"] = Prefetched(self.executable, programs)
        return Prefetched(self, members)

    @functools.cached_property
    def attr(self) -> View:
        return View("ctx.attr", self._attributes, self._value)

    @functools.cached_property
    def files(self) -> View:
        return self._view("ctx.files", lambda attribute: attribute.depends, self._files)

    @functools.cached_property
    def file(self) -> View:
        return self._view("ctx.file", lambda attribute: attribute.single_file, self._single_file)

    @functools.cached_property
    def executable(self) -> View:
        return self._view("ctx.executable", lambda attribute: attribute.executable, self._executable)

    @property
    def split_attr(self) -> View:
        return self._view(
            "ctx.split_attr", lambda attribute: isinstance(attribute.cfg, Transition), self._split
        )

    def close(self) -> None:
        """Its views lead back to it, which would keep it until Python's collector runs."""
        for name in ("attr", "executable", "file", "files"):
            self.__dict__.pop(name, None)

    def _view(self, name: str, belongs: Callable[[Attribute], bool], read: Callable[[str], Any]) -> View:
        return View(name, _Matching(self._attributes, belongs), read)

    def targets(self, name: str) -> list[Target]:
        return [target for _, target, _ in self._dependencies.get(name, ())]

    def _value(self, name: str) -> Any:
        attribute, value = self._attributes[name], self._values[name]
        if not attribute.depends:
            return value
        if _gives_list(attribute):
            return self.targets(name) if name in self._dependencies else []
        named = {label: target for label, target, _ in self._dependencies.get(name, ())}
        if attribute.type == "label":
            return named.get(value)
        if attribute.type == "label_keyed_string_dict":
            return {named[label]: text for label, text in value.items()}
        return {text: named[label] for text, label in value.items()}

    def _files(self, name: str) -> list[File]:
        entries = self._dependencies.get(name)
        if not entries:
            return []
        return list(dict.fromkeys([file for _, target, _ in entries for file in target.files.to_list()]))

    def _single_file(self, name: str) -> File | None:
        return next(iter(self._files(name)), None)

    def _executable(self, name: str) -> File | None:
        return next((target.files_to_run.executable for target in self.targets(name)), None)

    def _split(self, name: str) -> dict[str | None, Any]:
        split: dict[str | None, list[Target]] = {}
        for _, target, key in self._dependencies.get(name, ()):
            split.setdefault(key, []).append(target)
        single = self._attributes[name].type == "label"
        return {key: targets[0] if single else targets for key, targets in split.items()}


def _gives_list(attribute: Attribute) -> bool:
    return attribute.type == "label_list" or (
        attribute.type == "label" and attribute.cfg not in ("exec", "target")
    )


_UNSET: weakref.WeakKeyDictionary[Definition, tuple[View, FrozenDict, FrozenDict]] = (
    weakref.WeakKeyDictionary()
)


def _unset(attributes: dict[str, Attribute]) -> tuple[View, FrozenDict, FrozenDict]:
    """One `ctx.attr` for all targets, and what it and `ctx.files` hold for attributes that are left alone."""
    values: dict[str, Any] = {}
    for name, attribute in attributes.items():
        if attribute.depends:
            values[name] = [] if _gives_list(attribute) else None if attribute.type == "label" else {}
        elif not isinstance(attribute.default, Function):
            values[name] = attribute.default
    files: dict[str, list[File]] = {name: [] for name, attribute in attributes.items() if attribute.depends}
    public = [name for name in attributes if name.isidentifier()]
    return _WholeView("ctx.attr", public, values.__getitem__), frozen(values), frozen(files)
