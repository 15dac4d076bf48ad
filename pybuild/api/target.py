"""A target that has been analyzed in one configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pybuild.api.configuration import Configuration
from pybuild.api.depset import EMPTY, Depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.providers import AnyProvider, DefaultInfo, Info, OutputGroupInfo, Provider
from pybuild.api.rule import Rule
from pybuild.api.runfiles import NO_RUNFILES, FilesToRun, Runfiles
from pybuild.errors import UserError
from pybuild.starlark import layout, wire
from pybuild.starlark.host import Held, HostObject, type_name

NOT_RUNNABLE = FilesToRun(None)
_NO_OUTPUT_GROUPS = Info(OutputGroupInfo)
# For each attribute, its targets beside the label that named them and their key in a split transition.
Dependencies = dict[str, list[tuple[Label, "Target", str | None]]]
# The text of each warning, and the first target that gave it.
Warnings = Mapping[str, Label]
NO_WARNINGS: Warnings = {}
_NOTHING: dict[Any, Any] = {}


def _nothing() -> dict[Any, Any]:
    """One dict for all the fields that are empty, so such a field is replaced and never changed."""
    return _NOTHING


@dataclass(eq=False, slots=True)
class Target(HostObject):
    starlark_type = "Target"
    fields = ("actions", "data_runfiles", "default_runfiles", "files", "files_to_run", "label")

    label: Label
    # None for a source file.
    configuration: Configuration | None
    visibility: tuple[Label, ...]
    files: Depset = EMPTY
    # The rule, or the one that makes this file.
    rule: Rule | None = None
    is_file: bool = False
    default_runfiles: Runfiles = NO_RUNFILES
    data_runfiles: Runfiles = NO_RUNFILES
    files_to_run: FilesToRun = NOT_RUNNABLE
    # An Info, a Struct, or one that starlark-go holds.
    providers: dict[AnyProvider, Any] = field(default_factory=dict)
    actions: Sequence[Any] = ()
    # Why it cannot be built in this configuration.
    incompatible: str = ""
    # What its selects and computed defaults came to.
    chosen: Mapping[str, Any] = field(default_factory=_nothing)
    dependencies: Dependencies = field(default_factory=_nothing)
    outputs: Mapping[Label, File] = field(default_factory=_nothing)
    # The program's `args`, with variables expanded.
    arguments: tuple[str, ...] = ()
    # The tests of a test suite.
    tests: "tuple[Target, ...] | None" = None
    # The outputs of its validation actions, and of those of all that it depends on.
    validations: Depset = EMPTY
    # Its own, and those of all that it depends on.
    warnings: Warnings = field(default_factory=_nothing)
    # An alias is a copy of the target that it stands for, with these two set.
    alias: "Target | None" = None
    actual: "Target | None" = None
    # Whether the rule's own transition would have led elsewhere without the typed target.
    steered: bool = False
    # What the structs among its providers refer to.
    alive: Any = None
    # What each aspect made of it, if it is a copy that has their providers.
    aspects: tuple[Any, ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        """Every attribute of its rule, with no select left. Made on demand, since most are defaults."""
        assert self.rule
        return {**self.rule.kind.defaults, **self.rule.values, **self.chosen}

    @property
    def is_test(self) -> bool:
        return self.rule is not None and self.rule.kind.test and not self.is_file

    @property
    def uses_typed_target(self) -> bool:
        """A target that has no use for the typed target is analyzed without it."""
        own = bool(self.configuration and self.configuration["target"])
        return own or self.steered or (self.alias is not None and self.alias.uses_typed_target)

    def variant(self, **changes: Any) -> "Target":
        """A copy that Starlark tells apart from the original."""
        return replace(self, **changes)

    def info(self, provider: AnyProvider) -> dict[str, Any]:
        """The fields of a built-in provider; none if it is not provided."""
        found: Info | None = self.providers.get(provider)
        return found.members if found else {}

    def handle_prefix(self) -> str:
        structs = [value for key, value in self.providers.items() if isinstance(key, Provider)]
        slots = {value.slot.number if type(value) is Held else None for value in structs}
        slot = slots.pop() if len(slots) == 1 else None
        return layout.TARGET.prefix(wire.handle_of(self.label).decode(), number=slot)

    def starlark_index(self, key: Any) -> Any:
        if key is DefaultInfo:
            names = ("files", "files_to_run", "default_runfiles", "data_runfiles")
            return Info(DefaultInfo, **{name: getattr(self, name) for name in names})
        if not self.starlark_contains(key):
            names_held = [provider.name for provider in self.providers]
            hint = f"it has: {', '.join(['DefaultInfo', *names_held])}"
            if key.name in names_held:
                hint = f"its {key.name} is another provider of the same name"
            raise UserError(f"{self.label} does not have the provider {key.name}", hint=hint)
        return self.providers.get(key, _NO_OUTPUT_GROUPS)

    def starlark_contains(self, key: Any) -> bool:
        if not isinstance(key, AnyProvider):
            raise UserError(f"a Target is indexed by a provider, not by a value of type {type_name(key)}")
        return key is DefaultInfo or key in self.providers or (key is OutputGroupInfo and not self.is_file)

    def starlark_getattr(self, name: str) -> Any:
        if name == "output_groups" and OutputGroupInfo in self.providers:
            return self.providers[OutputGroupInfo]
        raise AttributeError(name)

    def starlark_repr(self) -> str:
        kind = "target" if not self.is_file else "output file target" if self.rule else "input file target"
        return f"<{kind} {self.label}>"


def provider_named(target: Target, name: str) -> Any:
    """For a rule that cannot load the provider, since its module may be absent. None if there is none."""
    return next((value for provider, value in target.providers.items() if provider.name == name), None)
