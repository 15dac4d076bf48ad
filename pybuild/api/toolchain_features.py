"""`toolchain_features`: which of a toolchain's features hold, and the commands that they come to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pybuild.api.file import File
from pybuild.api.flag_groups import FlagGroup, Template, Variables, field, items, lookup, optional
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import HostObject
from pybuild.starlark.values import Struct


class _Condition:
    """The `with_features` of something: sets of features, one of which must hold."""

    def __init__(self, owner: Struct) -> None:
        self._sets = [
            (frozenset(items(each, "features", str)), frozenset(items(each, "not_features", str)))
            for each in items(owner, "with_features", Struct)
        ]

    def holds(self, enabled: frozenset[str]) -> bool:
        return not self._sets or any(on <= enabled and not off & enabled for on, off in self._sets)


class _FlagSet(NamedTuple):
    actions: tuple[str, ...]
    condition: _Condition
    groups: tuple[FlagGroup, ...]


class _EnvEntry(NamedTuple):
    actions: tuple[str, ...]
    condition: _Condition
    key: str
    value: Template
    if_available: str | None


class _Tool(NamedTuple):
    condition: _Condition
    path: str
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class _Feature:
    """Or an action config, which is turned on and off in the same way."""

    name: str
    by_default: bool
    implies: tuple[str, ...]
    flag_sets: tuple[_FlagSet, ...]
    # All the names of one of these must be enabled.
    requires: tuple[frozenset[str], ...] = ()
    provides: tuple[str, ...] = ()
    environment: tuple[_EnvEntry, ...] = ()
    # Only an action config has these.
    tools: tuple[_Tool, ...] | None = None


def _read_flag_sets(owner: Struct, action: str | None = None) -> Iterator[_FlagSet]:
    for each in items(owner, "flag_sets", Struct):
        groups = tuple(map(FlagGroup.read, items(each, "flag_groups", Struct)))
        yield _FlagSet((action,) if action else items(each, "actions", str), _Condition(each), groups)


def _read_environment(feature: Struct) -> Iterator[_EnvEntry]:
    for each in items(feature, "env_sets", Struct):
        for entry in items(each, "env_entries", Struct):
            yield _EnvEntry(
                items(each, "actions", str),
                _Condition(each),
                field(entry, "key", str),
                Template(field(entry, "value", str)),
                optional(entry, "expand_if_available", str),
            )


def _read_feature(feature: Struct) -> _Feature:
    return _Feature(
        name=field(feature, "name", str),
        by_default=field(feature, "enabled", bool),
        implies=items(feature, "implies", str),
        flag_sets=tuple(_read_flag_sets(feature)),
        requires=tuple(
            frozenset(items(each, "features", str)) for each in items(feature, "requires", Struct)
        ),
        provides=items(feature, "provides", str),
        environment=tuple(_read_environment(feature)),
    )


def _read_tool(tool: Struct, folder: str) -> _Tool:
    if file := optional(tool, "tool", File):
        path = file.path
    else:
        path = field(tool, "path", str)
        path = path if path.startswith("/") else f"{folder or '.'}/{path}"
    return _Tool(_Condition(tool), path, items(tool, "execution_requirements", str))


def _read_action_config(config: Struct, folder: str) -> _Feature:
    name = field(config, "action_name", str)
    return _Feature(
        name=name,
        by_default=field(config, "enabled", bool),
        implies=items(config, "implies", str),
        flag_sets=tuple(_read_flag_sets(config, name)),
        tools=tuple(_read_tool(tool, folder) for tool in items(config, "tools", Struct)),
    )


class EnabledFeatures(HostObject):
    starlark_type = "EnabledFeatures"
    methods = ("command_line", "environment", "execution_requirements", "has_action", "is_enabled", "tool")

    def __init__(self, features: list[_Feature]) -> None:
        self._features = {feature.name: feature for feature in features}
        self._names = frozenset(self._features)

    def is_enabled(self, name: str) -> bool:
        return name in self._names

    def has_action(self, action: str) -> bool:
        return action in self._features and self._features[action].tools is not None

    def tool(self, action: str) -> str:
        return self._tool(action).path

    def execution_requirements(self, action: str) -> list[str]:
        return list(self._tool(action).requirements)

    def _tool(self, action: str) -> _Tool:
        if not self.has_action(action):
            raise UserError(f"the toolchain has no enabled action_config for '{action}'")
        for tool in self._features[action].tools or ():
            if tool.condition.holds(self._names):
                return tool
        raise UserError(f"the toolchain has no tool for '{action}' that suits the enabled features")

    def command_line(self, action: str, variables: Variables) -> list[str]:
        words: list[str] = []
        for feature in self._features.values():
            try:
                for actions, condition, groups in feature.flag_sets:
                    if action in actions and condition.holds(self._names):
                        words += (word for group in groups for word in group.expand(variables))
            except UserError as error:
                raise _within(feature.name, error) from None
        return words

    def environment(self, action: str, variables: Variables) -> dict[str, str]:
        found: dict[str, str] = {}
        for feature in self._features.values():
            for entry in feature.environment:
                if action not in entry.actions or not entry.condition.holds(self._names):
                    continue
                if entry.if_available and lookup(variables, entry.if_available) is None:
                    continue
                try:
                    value = entry.value.expand(variables)
                    if found.setdefault(entry.key, value) != value:
                        raise UserError(f"{entry.key} has another value already")
                except UserError as error:
                    raise _within(feature.name, error) from None
        return found


def _within(name: str, error: UserError) -> UserError:
    return UserError(f"in the toolchain's feature '{name}': {error.message}", hint=error.hint)


class ToolchainFeatures(HostObject):
    starlark_type = "ToolchainFeatures"
    methods = ("configure",)

    def __init__(self, features: list[_Feature]) -> None:
        self._features: dict[str, _Feature] = {}
        for feature in features:
            if self._features.setdefault(feature.name, feature) is not feature:
                raise UserError(f"the toolchain defines '{feature.name}' twice")
        for feature in features:
            for name in (*feature.implies, *sorted(frozenset[str]().union(*feature.requires))):
                if name not in self._features:
                    message = f"the toolchain's '{feature.name}' refers to '{name}', which is not defined"
                    raise UserError(message, hint=did_you_mean(name, self._features))
        self._defaults = frozenset(feature.name for feature in features if feature.by_default)
        self._configured: dict[frozenset[str], EnabledFeatures] = {}

    def configure(self, requested: list[str], unsupported: list[str]) -> EnabledFeatures:
        wanted = self._defaults.union(requested).intersection(self._features).difference(unsupported)
        if wanted not in self._configured:
            names = self._select(wanted)
            enabled = [feature for feature in self._features.values() if feature.name in names]
            _check_provided(enabled)
            self._configured[wanted] = EnabledFeatures(enabled)
        for name in unsupported:
            if self._configured[wanted].is_enabled(name):
                raise UserError(f"the feature '{name}' cannot be turned off: the toolchain implies it")
        return self._configured[wanted]

    def _select(self, wanted: frozenset[str]) -> set[str]:
        """Starts from all that is wanted or implied, and drops what cannot stay until the rest can."""
        enabled = set(wanted)
        while more := self._implied_by(enabled) - enabled:
            enabled |= more
        while True:
            asked = wanted | self._implied_by(enabled)
            kept = {name for name in enabled & asked if _can_hold(self._features[name], enabled)}
            if kept == enabled:
                return enabled
            enabled = kept

    def _implied_by(self, names: set[str]) -> set[str]:
        return {implied for name in names for implied in self._features[name].implies}


def _can_hold(feature: _Feature, enabled: set[str]) -> bool:
    has_required = not feature.requires or any(names <= enabled for names in feature.requires)
    return has_required and enabled.issuperset(feature.implies)


def _check_provided(enabled: list[_Feature]) -> None:
    providers: dict[str, str] = {}
    for feature in enabled:
        for symbol in feature.provides:
            if (first := providers.setdefault(symbol, feature.name)) != feature.name:
                raise UserError(f"the features '{first}' and '{feature.name}' both provide '{symbol}'")


def toolchain_features(
    *, features: list[Struct], action_configs: list[Struct], tool_folder: str
) -> ToolchainFeatures:
    """An action config's flags come first, then those of the features in their order."""
    read = [_read_action_config(config, tool_folder) for config in action_configs]
    for feature in features:
        name = field(feature, "name", str)
        try:
            read.append(_read_feature(feature))
        except UserError as error:
            raise _within(name, error) from None
    return ToolchainFeatures(read)
