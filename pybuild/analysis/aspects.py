"""Applies aspects to a target and, along their attributes, to what it depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pybuild.analysis import warnings
from pybuild.analysis.applications import Application, applications
from pybuild.analysis.dependencies import DependencyResolver
from pybuild.analysis.implementation import run_implementation
from pybuild.analysis.platforms import Configured
from pybuild.analysis.toolchains import ToolchainResolver
from pybuild.api.action import Action
from pybuild.api.attribute_views import AttributeViews
from pybuild.api.configuration import Configuration
from pybuild.api.context import Context, Surroundings
from pybuild.api.label import Label
from pybuild.api.providers import (
    AnalysisFailureInfo,
    AnyProvider,
    DefaultInfo,
    Info,
    OutputGroupInfo,
    satisfies,
)
from pybuild.api.rule import Rule
from pybuild.api.target import Dependencies, Target, Warnings
from pybuild.engine.memo import Computation, Cycle
from pybuild.errors import UserError
from pybuild.starlark.interpreter import Interpreter


@dataclass(eq=False, slots=True)
class Applied:
    """What an aspect made of one target."""

    application: Application
    target: Target
    configuration: Configuration
    providers: dict[AnyProvider, Any]
    alive: Any
    warnings: Warnings
    actions: Sequence[Action]
    # Those of the aspect's own attributes.
    dependencies: Dependencies
    # What it, and the aspects that it sees, made of the target's dependencies.
    below: tuple["Applied", ...]


class Aspects:
    def __init__(
        self,
        interpreter: Interpreter,
        with_configuration: Configured,
        dependencies: DependencyResolver,
        toolchains: ToolchainResolver,
        surroundings: Callable[[], Surroundings],
    ) -> None:
        self._interpreter = interpreter
        self._with_configuration = with_configuration
        self._dependencies = dependencies
        self._toolchains = toolchains
        self._surroundings = surroundings

    def apply(
        self, target: Target, wanted: tuple[Application, ...], typed_target: str
    ) -> Computation[Target]:
        """The target with the aspects' providers beside its own.

        `typed_target` is the one that it was asked for in. An aspect may need it where the rule did not.
        """
        if not wanted or target.rule is None or target.incompatible:
            return target
        assert target.configuration
        if target.configuration["target"] or (
            target.rule.kind.cfg and target.rule.kind.cfg.reads_typed_target
        ):
            typed_target = target.configuration["target"]
        merged = dict(target.providers)
        results: list[Applied] = []
        for application in wanted:
            if target.is_file and not application.aspect.apply_to_generating_rules:
                continue
            result: Applied | None = yield (
                self._run,
                target.rule.label,
                target.configuration,
                application,
                typed_target,
            )
            if result is None:
                continue
            results.append(result)
            for provider, instance in result.providers.items():
                if provider is OutputGroupInfo and provider in merged:
                    instance = Info(OutputGroupInfo, **merged[provider].members | instance.members)
                elif provider in merged or provider is DefaultInfo:
                    raise UserError(
                        f"the aspect {application.aspect.name} gives {target.label} a second {provider.name}"
                    )
                merged[provider] = instance
        return target.variant(
            providers=merged,
            aspects=(*target.aspects, *results),
            warnings=warnings.merged([target.warnings, *(result.warnings for result in results)]),
        )

    def _run(
        self, label: Label, own_configuration: Configuration, application: Application, typed_target: str
    ) -> Computation[Applied | None]:
        aspect = application.aspect
        target: Target = yield from self._with_configuration(label, own_configuration)
        configuration = own_configuration.changed({"target": typed_target})
        rule = target.rule
        assert rule
        if not _suits(application, rule):
            return None
        if AnalysisFailureInfo in target.providers:
            return None
        rule_values = target.values
        rule_dependencies: Dependencies = {}
        # An aspect that stops here does not travel on with one that sees it, unless that requires it.
        going_on = tuple(
            other for other in application.sees if other.aspect in aspect.requires or _suits(other, rule)
        )
        path = (*going_on, application._replace(sees=going_on))
        for name, entries in target.dependencies.items():
            travelling = tuple(a for a in path if {name, "*"} & set(a.aspect.attr_aspects))
            own = rule.kind.attributes[name].aspects
            # The attribute's own aspects are on its targets already.
            wanted = applications(own, rule_values, travelling)[len(applications(own, rule_values)) :]
            rule_dependencies[name] = []
            passed_on = typed_target if rule.kind.attributes[name].cfg == "target" else ""
            for written, dependency, key in entries:
                rule_dependencies[name].append(
                    (written, (yield from self.apply(dependency, wanted, passed_on)), key)
                )
        values = {name: attribute.default for name, attribute in aspect.attributes.items()}
        values |= application.parameters
        try:
            dependencies = yield from self._dependencies.resolve(
                rule, aspect, values, configuration, self.apply
            )
            toolchains, needed, from_toolchains = yield from self._toolchains.resolve_all(
                aspect.toolchains, configuration
            )
            needed |= any(
                tool.uses_typed_target for entries in dependencies.values() for _, tool, _ in entries
            )
            if configuration is not own_configuration and not (
                needed or application.sees or "target" in aspect.fragments
            ):
                return (yield (self._run, label, own_configuration, application, ""))  # type: ignore[no-any-return]
            seen = yield from self.apply(target, application.sees, typed_target)
            ctx = Context(aspect, rule, configuration, values, dependencies, toolchains, self._surroundings())
            ctx.extras["aspect_ids"] = [f"{a.aspect.defined_in}%{a.aspect.name}" for a in path]
            ctx.extras["rule"] = AttributeViews(
                rule.kind, rule_values, rule_dependencies, ctx.actions.programs
            )
            providers, alive = run_implementation(self._interpreter, aspect, seen, ctx)
            ctx.actions.finish()
        except Cycle:
            raise
        except UserError as error:
            raise error.within(f"the aspect {aspect.name} on {rule}", rule.location) from None
        below = (entries for each in (dependencies, rule_dependencies) for entries in each.values())
        inherited = [dependency.warnings for entries in below for _, dependency, _ in entries]
        reached = (seen, *(each for entries in rule_dependencies.values() for _, each, _ in entries))
        return Applied(
            application,
            target,
            configuration,
            providers,
            alive,
            warnings.merged([from_toolchains, *inherited, ctx.warnings]),
            ctx.actions.registered,
            dependencies,
            tuple(result for each in reached for result in each.aspects),
        )


def _suits(application: Application, rule: Rule) -> bool:
    required = application.aspect.required_providers
    return not required or satisfies(rule.kind.provides, required)
