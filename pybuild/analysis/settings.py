"""Build settings and transitions: how one configuration leads to another."""

import re
from collections.abc import Iterable
from typing import Any

from pybuild.analysis.platform_flags import PlatformFlags
from pybuild.analysis.platforms import Platforms
from pybuild.analysis.typed_targets import LABEL_STARTS, TypedTargets
from pybuild.api.attribute import TYPES
from pybuild.api.configuration import (
    CHOICES,
    NATIVE_OPTIONS,
    NO_CONFIGURATION,
    VARIABLE_LISTS,
    Configuration,
    assignments,
)
from pybuild.api.label import Label, LabelParser
from pybuild.api.rule import Rule
from pybuild.api.transition import NATIVE_OPTION, NO_OPTIONS, BuildSetting, Transition
from pybuild.engine.memo import Computation
from pybuild.errors import ExitCode, UserError, did_you_mean
from pybuild.loading.loader import Loader
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.values import struct

_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_FLAG = re.compile(r"--([^=]+)(?:=(.*))?", re.DOTALL)


def setting_value(rule: Rule, configuration: Configuration) -> Any:
    value = configuration[rule.label.starlark_str()]
    if value is None:
        value = rule.value("build_setting_default")
        setting = rule.kind.build_setting
        return [value] if setting and setting.repeatable and setting.type == "string" else value
    return list(value) if isinstance(value, tuple) else value


def parse_value(type: str, text: str, parser: LabelParser) -> Any:
    """A setting's value from the text of a flag or of a `config_setting`."""
    if type == "bool":
        if text.lower() not in _BOOLEANS:
            raise UserError(f"{text!r} is neither true nor false")
        return _BOOLEANS[text.lower()]
    if type == "int":
        if not text.removeprefix("-").isdecimal():
            raise UserError(f"{text!r} is not an int")
        return int(text)
    if type == "string_list":
        return text.split(",") if text else []
    return parser.parse(text) if type == "label" else text


def native_option(name: str) -> Any:
    """The option's default."""
    if name not in NATIVE_OPTIONS:
        raise UserError(
            f"pybuild does not support the option '{name}'", hint=did_you_mean(name, NATIVE_OPTIONS)
        )
    return NATIVE_OPTIONS[name]


class Settings:
    def __init__(
        self, loader: Loader, interpreter: Interpreter, typed_targets: TypedTargets, platforms: Platforms
    ) -> None:
        self.platform_flags = PlatformFlags(loader, platforms, self._from_words)
        self._loader = loader
        self._interpreter = interpreter
        self._typed_targets = typed_targets

    def find(self, label: Label) -> Computation[tuple[Rule, BuildSetting]]:
        """The build setting that a label names, through any aliases."""
        seen: list[Label] = []
        while label not in seen:
            seen.append(label)
            rule = yield (self._loader.declaration, label)
            if isinstance(rule, Rule) and rule.kind.build_setting:
                return rule, rule.kind.build_setting
            if (
                isinstance(rule, Rule)
                and rule.kind.name == "alias"
                and isinstance(rule.value("actual"), Label)
            ):
                label = rule.value("actual")
        raise UserError(f"{seen[0]} is not a build setting")

    def from_flags(
        self, flags: tuple[tuple[str, str], ...], parser: LabelParser
    ) -> Computation[dict[str, Any]]:
        """The options that `--//pkg:flag=value` stand for."""
        values: dict[Label, Any] = {}
        options: dict[str, Any] = {}
        for name, text in flags:
            try:
                found = yield from self._find_flag(parser.parse(name))
                if found is None:
                    continue
                rule, setting = found
                if not setting.flag:
                    raise UserError("only a transition can set it, since it was not defined with flag = True")
                if setting.repeatable:
                    values[rule.label] = [*values.get(rule.label, ()), text]
                else:
                    values[rule.label] = parse_value(setting.type, text, parser)
            except UserError as error:
                message = f"--{name}: {error.message}"
                raise UserError(message, error.location, error.hint, ExitCode.BAD_COMMAND_LINE) from None
            options |= _option(rule, values[rule.label])
        return options

    def _from_words(
        self, words: Iterable[str], parser: LabelParser, earlier: dict[str, Any]
    ) -> Computation[dict[str, Any]]:
        """The options that flags in a file set. A list starts from its value in `earlier`, or else empty."""
        options: dict[str, Any] = {}
        settings = []
        for word in words:
            if not (flag := _FLAG.fullmatch(word)):
                raise UserError(f"{word!r} is no flag", hint="write it as --name=value")
            name, text = flag[1], flag[2]
            if text is None:
                name, text = name.removeprefix("no"), str(not name.startswith("no"))
            if name.startswith(("//", "@", ":")):
                settings.append((name, text))
                continue
            if name == "target":
                # It would hold after every transition, and so replace each of a rule's `targets`.
                raise UserError("a platform cannot set --target", hint="give both flags in a --config")
            written = yield from self._write(NATIVE_OPTION + name, text, parser, parser.parse(":BUILD"))
            if name != "platforms" and isinstance(written[name], list):
                written[name] = [*(earlier | options).get(name, ()), *written[name]]
            options |= {name: assignments(written[name])} if name in VARIABLE_LISTS else written
        return options | (yield from self.from_flags(tuple(settings), parser))

    def _find_flag(self, label: Label) -> Computation[tuple[Rule, BuildSetting] | None]:
        """None for a setting that a built-in repository lacks. The real one may have it."""
        repositories = self._loader.repositories
        try:
            return (yield from self.find(label))
        except UserError:
            if not (reason := repositories.absence(label.repo_name)):
                raise
            repositories.services.events.warning(f"pybuild ignores --{label}: {reason}")
            return None

    def apply(
        self, transition: Transition, configuration: Configuration, owner: Label, attributes: dict[str, Any]
    ) -> Computation[list[tuple[str | None, Configuration]]]:
        """The configurations that a transition leads to, each with its key if there is a split."""
        if transition is NO_OPTIONS:
            return [(None, NO_CONFIGURATION)]
        result: Any = transition.settings
        if transition.implementation:
            inputs = {}
            for name in transition.inputs:
                inputs[name] = yield from self._read(name, transition.parser, configuration)
            result = self._interpreter.call(transition.implementation, inputs, struct(**attributes))
        if not result:
            return [(None, configuration)]
        branches: dict[Any, Any] = {None: result}
        if isinstance(result, list):
            branches = {str(index): branch for index, branch in enumerate(result)}
        elif isinstance(result, dict) and all(isinstance(branch, dict) for branch in result.values()):
            branches = result
        configurations: list[tuple[str | None, Configuration]] = []
        for key, branch in branches.items():
            if not isinstance(branch, dict) or set(branch) != set(transition.outputs):
                raise UserError(
                    f"a transition with the outputs {starlark_repr(transition.outputs)} must return a dict "
                    f"of exactly those, not {starlark_repr(branch)}"
                )
            changes: dict[str, Any] = {}
            for name, value in branch.items():
                changes |= yield from self._write(name, value, transition.parser, owner)
            if "cpu" in changes:
                # As in Bazel, the platform is then chosen anew.
                changes.setdefault("platforms", ())
            if "platforms" in changes:
                changes["platform_is_mapped"] = False
            changed = configuration.changed(changes)
            changed = yield (self.platform_flags.after_change, changed, "platforms" in changes)
            if isinstance(result, dict) or all(changed is not other for _, other in configurations):
                configurations.append((key, changed))
        return configurations

    def _read(self, name: str, parser: LabelParser, configuration: Configuration) -> Computation[Any]:
        if not name.startswith(NATIVE_OPTION):
            rule, _ = yield from self.find(parser.parse(name))
            return setting_value(rule, configuration)
        name = name.removeprefix(NATIVE_OPTION)
        native_option(name)
        value = configuration[name]
        if name == "platforms":
            return [parser.parse(configuration.platform)]
        return list(value) if isinstance(value, tuple) else value

    def _write(self, name: str, value: Any, parser: LabelParser, owner: Label) -> Computation[dict[str, Any]]:
        if not name.startswith(NATIVE_OPTION):
            rule, setting = yield from self.find(parser.parse(name))
            type = "string_list" if setting.repeatable else setting.type
            return _option(rule, _typed(name, type, value, parser))
        option = name.removeprefix(NATIVE_OPTION)
        default = native_option(option)
        if option == "target":
            spec = value.starlark_str() if isinstance(value, Label) else _typed(name, "string", value, parser)
            if spec.startswith(LABEL_STARTS):
                # It comes from an attribute, so it is relative to the rule.
                spec = (
                    self._loader.repositories.parser(owner.repo_name, owner.package)
                    .parse(spec)
                    .starlark_str()
                )
            return {option: spec and (yield (self._typed_targets.canonical, spec))}
        if option == "host_platform":
            return {option: _typed(name, "label", value, parser).starlark_str()}
        if option == "platforms":
            labels = _typed(name, "label_list", value if isinstance(value, list) else [value], parser)
            return {option: [label.starlark_str() for label in labels]}
        type = {bool: "bool", str: "string"}.get(default.__class__, "string_list")
        if isinstance(value, str):
            value = [value] if type == "string_list" else parse_value(type, value, parser)
        if option in CHOICES and value not in CHOICES[option]:
            what = option.replace("_", " ")
            raise UserError(f"the {what} is one of {', '.join(CHOICES[option])}, not {starlark_repr(value)}")
        return {option: _typed(name, type, value, parser)}


def _typed(name: str, type: str, value: Any, parser: LabelParser) -> Any:
    try:
        return TYPES[type][0](value, parser)
    except UserError as error:
        raise UserError(f"a transition sets {name} wrongly: {error.message}") from None


def _option(rule: Rule, value: Any) -> dict[str, Any]:
    # Setting the default is the same configuration as not setting it.
    return {rule.label.starlark_str(): None if value == rule.value("build_setting_default") else value}
