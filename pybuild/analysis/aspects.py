"""Applies aspects to a target and, along their attributes, to what it depends on."""

from typing import TYPE_CHECKING, Any, NamedTuple

from pybuild.analysis.implementation import run_implementation
from pybuild.api.attribute_views import AttributeViews
from pybuild.api.configuration import Configuration
from pybuild.api.context import Context
from pybuild.api.label import Label
from pybuild.api.providers import AnyProvider, DefaultInfo, Info, OutputGroupInfo, satisfies
from pybuild.api.rule import Aspect
from pybuild.api.target import Dependencies, Target
from pybuild.engine.memo import Computation, Cycle
from pybuild.errors import UserError

if TYPE_CHECKING:
    from pybuild.analysis.analyzer import Analyzer


class Application(NamedTuple):
    aspect: Aspect
    # The values of its public attributes, which it takes from the rule that asks for it.
    parameters: tuple[tuple[str, Any], ...]
    # The earlier aspects whose providers it sees.
    sees: tuple["Application", ...]


def applications(
    aspects: tuple[Aspect, ...], values: dict[str, Any], later: tuple[Application, ...] = ()
) -> tuple[Application, ...]:
    """The aspects that an attribute asks for, after those that they require, and before `later`."""
    ordered: list[Aspect] = []
    pending = list(reversed(aspects))
    while pending:
        needed = [aspect for aspect in pending[-1].requires if aspect not in ordered]
        if needed:
            pending += reversed(needed)
        elif (aspect := pending.pop()) not in ordered:
            ordered.append(aspect)
    result: list[Application] = []
    for aspect in ordered:
        public = [name for name in aspect.attributes if not name.startswith("_")]
        parameters = tuple((name, values.get(name, aspect.attributes[name].default)) for name in public)
        for name, value in parameters:
            if not isinstance(value, (str, int)):
                raise UserError(
                    f"the attribute '{name}' of the aspect {aspect.name} must be a string, an int or a bool"
                )
        result.append(Application(aspect, parameters, _seen_by(aspect, result)))
    for application in later:
        if all(application[:2] != earlier[:2] for earlier in result):
            sees = tuple(dict.fromkeys((*_seen_by(application.aspect, result), *application.sees)))
            result.append(application._replace(sees=sees))
    return tuple(result)


def _seen_by(aspect: Aspect, earlier: list[Application]) -> tuple[Application, ...]:
    return tuple(
        other
        for other in earlier
        if other.aspect in aspect.requires
        or (
            aspect.required_aspect_providers
            and satisfies(other.aspect.provides, aspect.required_aspect_providers)
        )
    )


class Aspects:
    def __init__(self, analyzer: "Analyzer") -> None:
        self._analyzer = analyzer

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
        alive = [target.alive]
        for application in wanted:
            if target.is_file and not application.aspect.apply_to_generating_rules:
                continue
            added, kept = yield (
                self._run,
                target.rule.label,
                target.configuration,
                application,
                typed_target,
            )
            alive.append(kept)
            for provider, instance in added.items():
                if provider is OutputGroupInfo and provider in merged:
                    instance = Info(OutputGroupInfo, **merged[provider].members | instance.members)
                elif provider in merged or provider is DefaultInfo:
                    raise UserError(
                        f"the aspect {application.aspect.name} gives {target.label} a second {provider.name}"
                    )
                merged[provider] = instance
        return target.variant(providers=merged, alive=alive)

    def _run(
        self, label: Label, own_configuration: Configuration, application: Application, typed_target: str
    ) -> Computation[tuple[dict[AnyProvider, Any], Any]]:
        analyzer, aspect = self._analyzer, application.aspect
        target: Target = yield from analyzer.with_configuration(label, own_configuration)
        configuration = own_configuration.changed({"target": typed_target})
        rule = target.rule
        assert rule
        if aspect.required_providers and not satisfies(rule.kind.provides, aspect.required_providers):
            return {}, None
        rule_dependencies: Dependencies = {}
        path = (*application.sees, application)
        for name, entries in target.dependencies.items():
            travelling = tuple(a for a in path if {name, "*"} & set(a.aspect.attr_aspects))
            own = rule.kind.attributes[name].aspects
            # The attribute's own aspects are on its targets already.
            wanted = applications(own, target.values, travelling)[len(applications(own, target.values)) :]
            rule_dependencies[name] = []
            passed_on = typed_target if rule.kind.attributes[name].cfg == "target" else ""
            for written, dependency, key in entries:
                rule_dependencies[name].append(
                    (written, (yield from self.apply(dependency, wanted, passed_on)), key)
                )
        values = {name: attribute.default for name, attribute in aspect.attributes.items()}
        values |= application.parameters
        tools = {name: attribute for name, attribute in aspect.attributes.items() if attribute.depends}
        try:
            dependencies = yield from analyzer.dependencies(rule, aspect, tools, values, configuration)
            toolchains, needed = yield from analyzer.toolchains.resolve_all(aspect.toolchains, configuration)
            needed |= any(
                tool.uses_typed_target for entries in dependencies.values() for _, tool, _ in entries
            )
            if configuration is not own_configuration and not (
                needed or application.sees or "target" in aspect.fragments
            ):
                return (yield (self._run, label, own_configuration, application, ""))  # type: ignore[no-any-return]
            seen = yield from self.apply(target, application.sees, typed_target)
            ctx = Context(
                aspect, rule, configuration, values, dependencies, toolchains, analyzer.surroundings()
            )
            ctx.extras["aspect_ids"] = [f"{a.aspect.defined_in}%{a.aspect.name}" for a in path]
            ctx.extras["rule"] = AttributeViews(
                rule.kind.name, rule.kind.attributes, target.values, rule_dependencies, ctx.actions.programs
            )
            providers, alive = run_implementation(analyzer.interpreter, aspect, seen, ctx)
            ctx.actions.finish()
        except Cycle:
            raise
        except UserError as error:
            raise error.within(f"the aspect {aspect.name} on {rule}", rule.location) from None
        return providers, alive
