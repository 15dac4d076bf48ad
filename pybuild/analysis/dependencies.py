"""Analyzes the targets that attributes name, and checks that they may be named there."""

from collections.abc import Callable
from typing import Any

from pybuild.analysis.applications import Application, applications
from pybuild.analysis.checks import check_dependency, check_testonly, is_visible
from pybuild.analysis.platforms import Configured
from pybuild.analysis.settings import Settings
from pybuild.api.attribute import Attribute, in_attribute
from pybuild.api.configuration import Configuration
from pybuild.api.label import Label
from pybuild.api.providers import AnalysisFailureInfo
from pybuild.api.rule import MACRO_ONLY, Definition, Rule, SourceFile
from pybuild.api.target import Dependencies, Target
from pybuild.api.transition import Transition
from pybuild.engine.memo import Computation, Cycle
from pybuild.errors import UserError
from pybuild.loading.loader import Loader, MissingFile
from pybuild.loading.package import PUBLIC

ApplyAspects = Callable[[Target, tuple[Application, ...], str], Computation[Target]]


class DependencyFailed(UserError):
    """An error that has been placed at its own target, and now only passes through those above it."""


class DependencyResolver:
    def __init__(
        self,
        loader: Loader,
        settings: Settings,
        configured: Configured,
        source: Callable[[Label], Computation[Target]],
        absent_source: Callable[[Label], Target],
    ) -> None:
        self._loader = loader
        self._settings = settings
        self._configured = configured
        self._source = source
        self._absent_source = absent_source

    def resolve(
        self,
        rule: Rule,
        definition: Definition,
        values: dict[str, Any],
        configuration: Configuration,
        apply_aspects: ApplyAspects,
    ) -> Computation[Dependencies]:
        """`definition` is the rule's kind, or an aspect that is applied to it."""
        given = [(name, attribute) for name, attribute in definition.dependencies.items() if values[name]]
        labels = {name: list(attribute.labels(values[name])) for name, attribute in given}
        self._loader.repositories.expect(label.repo_name for each in labels.values() for label in each)
        checks_visibility = configuration["check_visibility"]
        dependencies: Dependencies = {}
        for name, attribute in given:
            entries = dependencies[name] = []
            try:
                branches = yield from self._branches(rule, attribute, values, configuration)
                aspects = applications(attribute.aspects, values) if attribute.aspects else ()
                for label in labels[name]:
                    for key, branch in branches:
                        try:
                            # Most targets are sources, which need no key for each configuration.
                            declared = attribute.allow_files and (yield (self._loader.declaration, label))
                            is_source = type(declared) is SourceFile
                            target: Target = yield (
                                (self._source, label) if is_source else (self._configured, label, branch)
                            )
                        except MissingFile:
                            if not _takes_any_file(attribute) or not label.shares_package_with(rule.label):
                                raise
                            target = yield (self._absent_source, label)
                        if aspects:
                            target = yield from apply_aspects(target, aspects, branch["target"])
                        if (
                            checks_visibility
                            and target.visibility != PUBLIC
                            and not _are_neighbours(rule, label, target)
                        ):
                            yield from self._check_visibility(rule, definition, name, label, target)
                        if not target.incompatible and AnalysisFailureInfo not in target.providers:
                            check_dependency(rule, attribute, label, target)
                        entries.append((label, target, key))
            except (DependencyFailed, Cycle):
                raise
            except UserError as error:
                raise (error if error.location else in_attribute(error, name, rule)) from None
        return dependencies

    def check_condition(
        self, rule: Rule, name: str, label: Label, condition: Target, configuration: Configuration
    ) -> Computation[None]:
        """For a key of a `select`. Unlike in Bazel, an alias of a config_setting is let through."""
        if condition.alias:
            return
        if configuration["check_visibility"] and condition.visibility != PUBLIC:
            yield from self._check_visibility(rule, rule.kind, name, label, condition)
        check_testonly(rule, label, condition)

    def _branches(
        self, rule: Rule, attribute: Attribute, values: dict[str, Any], configuration: Configuration
    ) -> Computation[list[tuple[str | None, Configuration]]]:
        if isinstance(attribute.cfg, Transition):
            return (yield from self._settings.apply(attribute.cfg, configuration, rule.label, values))
        if attribute.cfg == "exec":
            return [(None, (yield from self._settings.platform_flags.for_tools(configuration)))]
        return [(None, configuration)]

    def _check_visibility(
        self, rule: Rule, definition: Definition, name: str, label: Label, target: Target
    ) -> Computation[None]:
        viewers = rule.viewers_of(label)
        # A default belongs to the file that defines the attribute.
        home = definition.home_of(name) if name not in rule.values else None
        for viewer in (*viewers, home) if home else viewers:
            if (yield from is_visible(self._loader, label, target.visibility, viewer)):
                return
        hint = f'add "{viewers[-1].same_package_label("__pkg__")}" to its visibility'
        raise UserError(f"{label} is not visible from here", hint=hint)


def _are_neighbours(rule: Rule, label: Label, target: Target) -> bool:
    return label.shares_package_with(rule.label) and not rule.macro and MACRO_ONLY not in target.visibility


def _takes_any_file(attribute: Attribute) -> bool:
    return attribute.allow_files is True and not attribute.executable
