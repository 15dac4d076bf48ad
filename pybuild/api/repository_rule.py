"""`repository_rule`, `module_extension` and `tag_class`. The package `repositories` runs what they define."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, Protocol

from pybuild.api.attribute import Attribute, in_attribute
from pybuild.api.label import Label, LabelParser
from pybuild.api.select import Select
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import Function, HostObject


class Declaring(Protocol):
    """A module extension or a WORKSPACE file, while it runs."""

    def declare(self, rule: "RepositoryRule", name: str, attributes: dict[str, Any]) -> None: ...

    def native(self, function: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Serves a call of `native.<function>`."""


declaring: ContextVar[Declaring | None] = ContextVar("declaring", default=None)
# The .bzl file whose top level is running.
exporting: ContextVar[Label | None] = ContextVar("exporting", default=None)


class Schema(HostObject):
    """Something that takes attributes, none of which can be a select."""

    def __init__(self, attributes: Mapping[str, Attribute] | None, doc: str | None) -> None:
        self.attributes = dict(attributes or {})
        self.doc = doc or ""

    def values(self, given: Mapping[str, Any], parser: LabelParser, owner: str) -> dict[str, Any]:
        """Every attribute's value, checked."""
        values = {name: attribute.default for name, attribute in self.attributes.items()}
        public = [name for name in values if not name.startswith("_")]
        for name, value in given.items():
            if name not in public:
                raise UserError(f"{owner} has no attribute '{name}'", hint=did_you_mean(name, public))
            try:
                if isinstance(value, Select):
                    raise UserError("it cannot be a select")
                if value is not None:
                    values[name] = self.attributes[name].read(value, parser)
                    self.attributes[name].check(values[name])
            except UserError as error:
                raise in_attribute(error, name, owner) from None
        for name, attribute in self.attributes.items():
            if attribute.mandatory and given.get(name) is None:
                raise UserError(f"{owner} needs the attribute '{name}'")
        return values


class TagClass(Schema):
    starlark_type = "tag_class"


class RepositoryRule(Schema):
    starlark_type = "repository_rule"
    keeps_functions = True

    def __init__(
        self,
        implementation: Function | str,
        attributes: Mapping[str, Attribute] | None,
        doc: str | None,
        environ: tuple[str, ...],
        local: bool,
        configure: bool,
    ) -> None:
        """In a built-in repository, `implementation` may be the name of one that is written in Python."""
        super().__init__(attributes, doc)
        self.implementation = implementation
        self.environ = environ
        self.local = local
        self.configure = configure
        # Where a later process finds it again.
        self.file: Label | None = None
        self.name = ""

    def exported_as(self, name: str) -> None:
        if not self.name:
            self.file, self.name = exporting.get(), name

    def starlark_call(self, /, *args: Any, **kwargs: Any) -> None:
        receiver = declaring.get()
        if receiver is None:
            raise UserError(
                "a repository rule can only be called by a module extension or from WORKSPACE",
                hint="MODULE.bazel can call one through use_repo_rule()",
            )
        if not self.name:
            raise UserError("a repository rule must be a global of a .bzl file before it is called")
        name = kwargs.pop("name", None)
        if args or not isinstance(name, str):
            raise UserError(f"{self.name}() takes its attributes by name, and needs 'name', a string")
        receiver.declare(self, name, kwargs)


class ModuleExtension(HostObject):
    starlark_type = "ModuleExtension"
    keeps_functions = True

    def __init__(
        self, implementation: Function, tag_classes: Mapping[str, TagClass], environ: tuple[str, ...]
    ) -> None:
        self.implementation = implementation
        self.tag_classes = tag_classes
        self.environ = environ

    def values_of_tag(
        self, tag: str, given: Mapping[str, Any], parser: LabelParser, owner: str
    ) -> dict[str, Any]:
        if tag not in self.tag_classes:
            raise UserError(f"{owner} has no tag '{tag}'", hint=did_you_mean(tag, self.tag_classes))
        return self.tag_classes[tag].values(given, parser, f"the tag '{tag}'")


def repository_rule(
    implementation: Function | str,
    *,
    attrs: dict[str, Attribute] | None = None,
    local: bool = False,
    environ: list[str] | None = None,
    configure: bool = False,
    remotable: bool = False,
    doc: str | None = None,
) -> RepositoryRule:
    if "name" in (attrs or {}):
        raise UserError("every repository rule has the attribute 'name' already")
    return RepositoryRule(implementation, attrs, doc, tuple(environ or ()), local, configure)


def module_extension(
    implementation: Function,
    *,
    tag_classes: dict[str, TagClass] | None = None,
    doc: str | None = None,
    environ: list[str] | None = None,
    os_dependent: bool = False,
    arch_dependent: bool = False,
) -> ModuleExtension:
    """The last two are for lock files; a result here never leaves its machine."""
    return ModuleExtension(implementation, tag_classes or {}, tuple(environ or ()))


def tag_class(attrs: dict[str, Attribute] | None = None, *, doc: str | None = None) -> TagClass:
    return TagClass(attrs, doc)
