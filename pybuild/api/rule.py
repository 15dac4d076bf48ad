"""Kinds of rule, aspects, and the targets that a BUILD file declares with them."""

import contextlib
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from pybuild.api.attribute import Attribute
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import AnyProvider, ConstraintValueInfo, ProviderChoices, TemplateVariableInfo
from pybuild.api.select import Select
from pybuild.api.transition import BuildSetting, Transition
from pybuild.errors import Location, UserError
from pybuild.starlark.host import Call, Function, HostObject
from pybuild.starlark.layout import Kind

TEST_TIMEOUTS = {"short": 60, "moderate": 300, "long": 900, "eternal": 3600}
TEST_SIZES = dict(zip(("small", "medium", "large", "enormous"), TEST_TIMEOUTS, strict=True))

COMMON_ATTRIBUTES = {
    "name": Attribute("string", mandatory=True, configurable=False),
    "visibility": Attribute("label_list", configurable=False, depends=False),
    "tags": Attribute("string_list", configurable=False),
    "testonly": Attribute("bool", configurable=False),
    "deprecation": Attribute("string", configurable=False),
    "features": Attribute("string_list"),
    "aspect_hints": Attribute("label_list", allow_files=True),
    "licenses": Attribute("string_list", configurable=False),
    "applicable_licenses": Attribute("label_list", configurable=False, depends=False),
    "package_metadata": Attribute("label_list", configurable=False, depends=False),
    "compatible_with": Attribute("label_list", configurable=False, depends=False),
    "restricted_to": Attribute("label_list", configurable=False, depends=False),
    "target_compatible_with": Attribute("label_list", providers=((ConstraintValueInfo,),), depends=False),
    "exec_compatible_with": Attribute("label_list", configurable=False, depends=False),
    "exec_properties": Attribute("string_dict"),
    "toolchains": Attribute("label_list", providers=((TemplateVariableInfo,),), configurable=False),
}
EXECUTABLE_ATTRIBUTES = {
    "args": Attribute("string_list"),
    "output_licenses": Attribute("string_list"),
}
TEST_ATTRIBUTES = {
    "args": Attribute("string_list"),
    "size": Attribute("string", "medium", values=tuple(TEST_SIZES), configurable=False),
    "timeout": Attribute("string", values=("", *TEST_TIMEOUTS), configurable=False),
    "flaky": Attribute("bool", configurable=False),
    "shard_count": Attribute("int", -1),
    "local": Attribute("bool", configurable=False),
    "metric_limits": Attribute("string_dict"),
    "metric_directions": Attribute("string_dict"),
    "testonly": Attribute("bool", True, configurable=False),
}


# In the visibility of a target that a symbolic macro declares. Its own package is not let in for that alone.
MACRO_ONLY = Label("", "visibility", "listed_only")


class MacroCall(NamedTuple):
    """One call of a symbolic macro."""

    name: str
    # The file that defines the macro, whose package counts as the place of what it declares.
    home: Label
    # The labels that it was given, which it may use as its caller could.
    passed: frozenset[Label]
    is_finalizer: bool
    caller: "MacroCall | None"

    def may_name(self, name: str) -> bool:
        suffix = name.removeprefix(self.name)
        return name == self.name or (suffix != name and len(suffix) > 1 and suffix[0] in "_-.")

    def naming_error(self, name: str) -> str:
        return f"the macro '{self.name}' cannot declare '{name}': it must start with that name and _, - or ."


class OpenPackage(Protocol):
    """What takes the calls of rules and macros while a BUILD file runs."""

    parser: LabelParser

    @property
    def macro(self) -> MacroCall | None: ...

    def declare(self, kind: "RuleKind", given: dict[str, Any]) -> None: ...

    def visibility_here(self, given: list[Label] | None) -> tuple[Label, ...]: ...

    def enter_macro(self, macro: MacroCall, call: Call) -> Call | None: ...

    def leave_macro(self) -> None: ...


open_package: ContextVar[OpenPackage | None] = ContextVar("open_package", default=None)


def current_package() -> OpenPackage:
    package = open_package.get()
    if package is None:
        raise UserError("a rule can only be called while a BUILD file is loaded, directly or by a macro")
    return package


@dataclass(eq=False)
class ToolchainRequirement(HostObject):
    starlark_type = "ToolchainTypeRequirement"
    fields = ("mandatory", "toolchain_type")

    toolchain_type: Label
    mandatory: bool = True


@dataclass(eq=False)
class ExecGroup(HostObject):
    """Every action runs on the one execution platform, so a group only names toolchains and properties."""

    starlark_type = "exec_group"

    toolchains: tuple[ToolchainRequirement, ...]
    exec_compatible_with: tuple[Label, ...]


@dataclass(eq=False)
class Initializer(HostObject):
    """The prelude calls `function` between `arguments` and `changes`."""

    fields = ("function",)
    methods = ("arguments", "changes")

    function: Function
    # The public attributes of the rule's own, and the parser of the file that defines it.
    attributes: dict[str, Attribute]
    parser: LabelParser

    def arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        own = {name: value for name, value in given.items() if name in self.attributes and value is not None}
        return {"name": given.get("name"), **self._read(own, current_package().parser)}

    def changes(self, returned: Any) -> dict[str, Any]:
        if returned is not None and not isinstance(returned, dict):
            raise UserError(f"the initializer {self.function.name} must return a dict")
        changes = {name: value for name, value in (returned or {}).items() if name != "name"}
        for name in changes.keys() - self.attributes.keys():
            raise UserError(f"an initializer can set only the rule's own public attributes, not '{name}'")
        return self._read(changes, self.parser)

    def _read(self, values: dict[str, Any], parser: LabelParser) -> dict[str, Any]:
        # A value of another type passes, since converting old forms is what initializers are for.
        read = dict(values)
        for name, value in values.items():
            with contextlib.suppress(UserError):
                read[name] = (
                    self.attributes[name].read(value, parser) if self.attributes[name].depends else value
                )
        return read


@dataclass(eq=False, kw_only=True)
class Definition(HostObject):
    """What a rule kind and an aspect have in common."""

    keeps_functions = True

    # None for a rule that the core analyzes itself.
    implementation: Function | None
    attributes: dict[str, Attribute]
    # The .bzl file that defines it.
    defined_in: Label | None = None
    name: str = ""
    doc: str = ""
    provides: tuple[AnyProvider, ...] = ()
    toolchains: tuple[ToolchainRequirement, ...] = ()
    fragments: tuple[str, ...] = ()
    exec_groups: dict[str, ExecGroup] = field(default_factory=dict)
    exec_compatible_with: tuple[Label, ...] = ()
    subrules: tuple["Definition", ...] = ()
    # The files that define the attributes that it has from a parent or a subrule.
    attribute_homes: dict[str, Label | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.dependencies = {name: a for name, a in self.attributes.items() if a.depends}

    def home_of(self, attribute: str) -> Label | None:
        return self.attribute_homes.get(attribute, self.defined_in)

    def exported_as(self, name: str) -> None:
        self.name = self.name or name

    def starlark_repr(self) -> str:
        return f"<{self.starlark_type.lower()} {self.name}>"


@dataclass(eq=False, kw_only=True)
class Aspect(Definition):
    starlark_type = "Aspect"

    attr_aspects: tuple[str, ...] = ()
    required_providers: ProviderChoices = ()
    required_aspect_providers: ProviderChoices = ()
    requires: tuple["Aspect", ...] = ()
    apply_to_generating_rules: bool = False


class InvalidRuleName(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"invalid rule name '{name}': the names of test rules, and no others, end in '_test'"
        )
        self.name = name

    def at(self, location: Location | None) -> UserError:
        # It is raised as the file ends. The loader finds the line of the name.
        return self


@dataclass(eq=False, kw_only=True)
class RuleKind(Definition):
    starlark_type = "rule"

    test: bool = False
    executable: bool = False
    analysis_test: bool = False
    # Templates of implicit outputs by key, or a function that gives them.
    outputs: dict[str, str] | Function | None = None
    cfg: Transition | None = None
    build_setting: BuildSetting | None = None
    initializer: Initializer | None = None
    parent: "RuleKind | None" = None
    extendable: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        # Its own runs first.
        inherited = self.parent.initializers if self.parent else []
        self.initializers: list[Initializer] = (
            [self.initializer, *inherited] if self.initializer else inherited
        )
        # Few attributes are set on any one target, so analysis starts from these.
        self.defaults = {name: attribute.default for name, attribute in self.attributes.items()}
        self.computed = [name for name, value in self.defaults.items() if isinstance(value, Function)]
        self.mandatory = [name for name, attribute in self.attributes.items() if attribute.mandatory]

    def exported_as(self, name: str) -> None:
        if not self.name and self.test != name.endswith("_test"):
            raise InvalidRuleName(name)
        super().exported_as(name)

    def handle_prefix(self) -> str:
        return Kind.INITIALIZED_RULE if self.initializers else ""

    def starlark_getattr(self, name: str) -> Any:
        return self.initializers if name == "_initializers" else super().starlark_getattr(name)

    def starlark_call(self, /, *args: Any, **kwargs: Any) -> None:
        package = current_package()
        if not self.name:
            raise UserError("a rule must be a global of its .bzl file before it is called")
        if args:
            raise UserError(f"{self.name}() takes its attributes by name only")
        package.declare(self, kwargs)


@dataclass(slots=True, eq=False)
class Rule:
    """One call of a rule. Moving it within its BUILD file does not change it."""

    label: Label
    kind: RuleKind
    # The attributes that the call, or the package, set.
    values: dict[str, Any]
    visibility: tuple[Label, ...]
    # Predeclared outputs, by their name in `ctx.outputs`.
    outputs: dict[str, Label | list[Label]]
    location: Location
    # The innermost symbolic macro that declared it.
    macro: MacroCall | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._meaning() == other._meaning()

    def _meaning(self) -> tuple[Any, ...]:
        values = {name: _with_order(value) for name, value in self.values.items()}
        return self.label, self.kind, values, self.visibility, self.outputs, self.macro

    def viewers_of(self, dependency: Label) -> list[Label]:
        """Labels in the packages of which one must be able to see a dependency."""
        viewers, macro = [], self.macro
        while macro:
            viewers.append(macro.home)
            if dependency not in macro.passed and not macro.is_finalizer:
                return viewers
            macro = macro.caller
        return [*viewers, self.label]

    def value(self, name: str) -> Any:
        return self.values[name] if name in self.values else self.kind.defaults.get(name)

    def test_timeout(self) -> str:
        """A name of `TEST_TIMEOUTS`. A test that gives none has that of its size."""
        return self.value("timeout") or TEST_SIZES[self.value("size")]

    def __str__(self) -> str:
        return f"{self.kind.name} {self.label}"


def _with_order(value: Any) -> Any:
    """A rule sees the order of a dict, which `==` does not."""
    if isinstance(value, Select):
        return [value, *map(_with_order, value.alternatives())]
    return list(value.items()) if isinstance(value, dict) else value


class SourceFile(NamedTuple):
    label: Label
    visibility: tuple[Label, ...]


class OutputFile(NamedTuple):
    label: Label
    rule: Label
    visibility: tuple[Label, ...]


class PackageGroup(NamedTuple):
    label: Label
    packages: tuple[str, ...]
    includes: tuple[Label, ...]
    visibility: tuple[Label, ...]


Declaration = Rule | SourceFile | OutputFile | PackageGroup


def kind_of(declared: Declaration) -> str:
    """As queries and build events print it."""
    if isinstance(declared, Rule):
        return f"{declared.kind.name} rule"
    names = {SourceFile: "source file", OutputFile: "generated file", PackageGroup: "package group"}
    return names[type(declared)]
