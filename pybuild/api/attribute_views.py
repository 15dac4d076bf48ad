"""`ctx.attr`, `ctx.files` and their kin: views of a rule's attributes, computed as they are read."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar

from pybuild.api.attribute import Attribute
from pybuild.api.file import File
from pybuild.api.runfiles import FilesToRun
from pybuild.api.target import Dependencies, Target
from pybuild.api.transition import Transition
from pybuild.errors import UserError
from pybuild.starlark.host import HostObject

# What an attribute needs in order to be in a view.
_NEEDS = {
    "ctx.executable": 'declare it with executable = True and cfg = "exec"',
    "ctx.file": "declare it with allow_single_file, or use ctx.files",
    "ctx.files": "only attributes that hold labels have files; use ctx.attr",
}


class View(HostObject):
    __slots__ = ("_names", "_read", "name")
    starlark_type = "struct"
    transient = True

    def __init__(self, name: str, names: Collection[str], read: Callable[[str], Any]) -> None:
        self.name = name
        self._names = names
        self._read = read

    def starlark_getattr(self, name: str) -> Any:
        if name not in self._names:
            if isinstance(self._names, _Matching) and name in self._names.attributes:
                raise UserError(f"the attribute '{name}' is not in {self.name}", hint=_NEEDS.get(self.name))
            raise AttributeError(name)
        return self._read(name)

    def starlark_dir(self) -> Iterable[str]:
        return self._names

    def starlark_repr(self) -> str:
        return f"<{self.name}>"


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
        kind: str,
        attributes: dict[str, Attribute],
        values: dict[str, Any],
        dependencies: Dependencies,
        programs: dict[File, FilesToRun],
    ) -> None:
        self.kind = kind
        self._attributes = attributes
        self._values = values
        self._dependencies = dependencies
        for name, entries in dependencies.items():
            if name in attributes and attributes[name].executable:
                for _, target, _ in entries:
                    if program := target.files_to_run.executable:
                        programs[program] = target.files_to_run

    @property
    def attr(self) -> View:
        return View("ctx.attr", self._attributes, self._value)

    @property
    def files(self) -> View:
        return self._view("ctx.files", lambda attribute: attribute.depends, self._files)

    @property
    def file(self) -> View:
        return self._view("ctx.file", lambda attribute: attribute.single_file, self._single_file)

    @property
    def executable(self) -> View:
        return self._view("ctx.executable", lambda attribute: attribute.executable, self._executable)

    @property
    def split_attr(self) -> View:
        return self._view(
            "ctx.split_attr", lambda attribute: isinstance(attribute.cfg, Transition), self._split
        )

    def _view(self, name: str, belongs: Callable[[Attribute], bool], read: Callable[[str], Any]) -> View:
        return View(name, _Matching(self._attributes, belongs), read)

    def targets(self, name: str) -> list[Target]:
        return [target for _, target, _ in self._dependencies.get(name, ())]

    def _value(self, name: str) -> Any:
        attribute, value = self._attributes[name], self._values[name]
        if not attribute.depends:
            return value
        if attribute.type == "label_list" or (
            attribute.type == "label" and attribute.cfg not in ("exec", "target")
        ):
            return self.targets(name)
        named = {label: target for label, target, _ in self._dependencies.get(name, ())}
        if attribute.type == "label":
            return named.get(value)
        if attribute.type == "label_keyed_string_dict":
            return {named[label]: text for label, text in value.items()}
        return {text: named[label] for text, label in value.items()}

    def _files(self, name: str) -> list[File]:
        return list(dict.fromkeys(file for target in self.targets(name) for file in target.files.to_list()))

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
