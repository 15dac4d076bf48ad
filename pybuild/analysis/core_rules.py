"""The analysis of the rules in pybuild.api.core_rules."""

from collections.abc import Callable
from typing import Any

from pybuild.analysis import conditions
from pybuild.analysis.conditions import matching
from pybuild.analysis.platforms import Configured, Platforms, has_constraint
from pybuild.analysis.settings import Settings, setting_value
from pybuild.analysis.typed_targets import TypedTargets
from pybuild.api.configuration import Configuration
from pybuild.api.depset import depset
from pybuild.api.label import Label
from pybuild.api.providers import (
    BuiltinProvider,
    ConfigMatchingInfo,
    ConstraintSettingInfo,
    ConstraintValueInfo,
    DeclaredToolchainInfo,
    Info,
    PlatformInfo,
    ToolchainTypeInfo,
)
from pybuild.api.rule import TEST_SIZES, Rule
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.loader import Loader
from pybuild.loading.package import Package


def matches_tags(rule: Rule, wanted: list[str], any_will_do: bool = False) -> bool:
    """`-tag` leaves a rule out; the other tags are required. A test's size counts as a tag.

    As in Bazel, a bare `manual` asks for nothing.
    """
    tags = {*rule.value("tags"), *([rule.value("size")] if rule.value("size") in TEST_SIZES else ())}
    required = {tag.removeprefix("+") for tag in wanted if not tag.startswith("-") and tag != "manual"}
    if any(tag[1:] in tags for tag in wanted if tag.startswith("-")):
        return False
    return not required or (bool(required & tags) if any_will_do else required <= tags)


def implicit_tests(package: Package) -> list[Label]:
    """The members of a suite that lists none."""
    rules = [rule for rule in package.targets.values() if isinstance(rule, Rule)]
    return [rule.label for rule in rules if rule.kind.test and "manual" not in rule.value("tags")]


class CoreRules:
    """Each method finishes a target whose attributes and dependencies are filled in."""

    def __init__(
        self,
        loader: Loader,
        configured: Configured,
        platforms: Platforms,
        settings: Settings,
        typed_targets: TypedTargets,
    ) -> None:
        self._loader = loader
        self._configured = configured
        self._platforms = platforms
        self._settings = settings
        self._typed_targets = typed_targets

    def analyze(self, target: Target, rule: Rule, configuration: Configuration) -> Computation[Target]:
        method: Callable[..., Any] = getattr(self, rule.kind.name)
        result = method(target, rule, configuration)
        return result if isinstance(result, Target) else (yield from result)

    def alias(self, target: Target, rule: Rule, configuration: Configuration) -> Target:
        return _standing_for(target, _dependencies(target, "actual")[0])

    def label_flag(self, target: Target, rule: Rule, configuration: Configuration) -> Computation[Target]:
        actual = yield (self._configured, setting_value(rule, configuration), configuration)
        return _standing_for(target, actual)

    label_setting = label_flag

    def config_setting(self, target: Target, rule: Rule, configuration: Configuration) -> Computation[Target]:
        parser = self._loader.repositories.parser(rule.label.repo_name, rule.label.package)
        options = list(target.values["values"].items())
        options += [("define", f"{name}={value}") for name, value in target.values["define_values"].items()]
        for name, wanted in options:
            if name.startswith(conditions.TARGET_PREFIX):
                yield (
                    self._typed_targets.condition,
                    name.removeprefix(conditions.TARGET_PREFIX),
                    wanted,
                )
        results: dict[Any, bool] = {
            (name, wanted): conditions.option_matches(configuration, name, wanted, parser)
            for name, wanted in options
        }
        for label, flag, _ in target.dependencies.get("flag_values", ()):
            wanted = target.values["flag_values"][label]
            try:
                setting, _ = yield from self._settings.find(label)
            except UserError:
                setting = None
            key = (setting.label if setting else flag.label, wanted)
            results[key] = conditions.flag_matches(flag, setting, wanted, configuration, parser)
        for constraint in _dependencies(target, "constraint_values"):
            results[constraint.label] = constraint.info(ConfigMatchingInfo)["matches"]
        if not results:
            raise UserError("it needs one of values, define_values, flag_values and constraint_values")
        target.providers[ConfigMatchingInfo] = matching(all(results.values()), frozenset(results))
        return target

    def constraint_setting(self, target: Target, rule: Rule, configuration: Configuration) -> Target:
        default = target.values["default_constraint_value"]
        return _providing(
            target, ConstraintSettingInfo, default_label=default, has_default_constraint_value=bool(default)
        )

    def constraint_value(
        self, target: Target, rule: Rule, configuration: Configuration
    ) -> Computation[Target]:
        setting = _dependencies(target, "constraint_setting")[0].providers[ConstraintSettingInfo]
        _providing(target, ConstraintValueInfo, constraint=setting)
        # A platform's own values are analyzed with no platform, or it would depend on itself.
        platform = (yield (self._platforms.of_targets, configuration)) if configuration.platform else {}
        holds = has_constraint(platform, target.providers[ConstraintValueInfo])
        # As in Bazel, any config_setting is more special than a bare constraint.
        target.providers[ConfigMatchingInfo] = matching(holds, frozenset())
        return target

    def platform(self, target: Target, rule: Rule, configuration: Configuration) -> Target:
        own: dict[Any, Any] = {}
        for value in _dependencies(target, "constraint_values"):
            setting = value.info(ConstraintValueInfo)["constraint"].members["label"]
            if own.setdefault(setting, value.label) is not value.label:
                raise UserError(f"it has two values of {setting}: {own[setting]} and {value.label}")
        # Each platform's own flags, with its label, from the first ancestor on.
        flags = ((rule.label, tuple(target.values["flags"])),) if target.values["flags"] else ()
        for parent in _dependencies(target, "parents"):
            own = parent.info(PlatformInfo)["values"] | own
            flags = parent.info(PlatformInfo)["flags"] + flags
        return _providing(target, PlatformInfo, values=own, flags=flags)

    def toolchain_type(self, target: Target, rule: Rule, configuration: Configuration) -> Target:
        return _providing(target, ToolchainTypeInfo, type_label=target.label)

    def toolchain(self, target: Target, rule: Rule, configuration: Configuration) -> Target:
        settings = _dependencies(target, "target_settings")
        return _providing(
            target,
            DeclaredToolchainInfo,
            type=_dependencies(target, "toolchain_type")[0].label,
            toolchain=target.values["toolchain"],
            matches=all(setting.info(ConfigMatchingInfo)["matches"] for setting in settings),
        )

    def test_suite(self, target: Target, rule: Rule, configuration: Configuration) -> Computation[Target]:
        members = _dependencies(target, "tests")
        if not members:
            package = yield (self._loader.package, rule.label.repo_name, rule.label.package)
            for label in implicit_tests(package):
                members.append((yield (self._configured, label, configuration)))
        tests: list[Target] = []
        for member in members:
            if member.tests is not None:
                tests += member.tests
            elif not (member.is_test and member.rule):
                raise UserError(f"in attribute 'tests': {member.label} is neither a test nor a suite")
            elif matches_tags(member.rule, target.values["tags"]):
                tests.append(member)
        target.tests = tuple(dict.fromkeys(tests))
        target.files = depset(transitive=[test.files for test in target.tests])
        return target


def _dependencies(target: Target, attribute: str) -> list[Target]:
    return [dependency for _, dependency, _ in target.dependencies.get(attribute, ())]


def _providing(target: Target, provider: BuiltinProvider, /, **fields: Any) -> Target:
    target.providers[provider] = Info(provider, label=target.label, **fields)
    return target


def _standing_for(target: Target, actual: Target) -> Target:
    return actual.variant(visibility=target.visibility, alias=target, actual=actual)
