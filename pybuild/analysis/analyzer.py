"""Configured targets: a rule's selects resolved, its dependencies analyzed, its implementation run."""

import os
from typing import Any

from pybuild.analysis import conditions, sharing
from pybuild.analysis.aspects import Aspects, applications
from pybuild.analysis.checks import check_dependency, is_visible
from pybuild.analysis.core_rules import CoreRules
from pybuild.analysis.implementation import finish_rule, run_implementation
from pybuild.analysis.settings import Settings, setting_value
from pybuild.analysis.test_runs import TestRuns
from pybuild.analysis.toolchains import ToolchainResolver
from pybuild.analysis.typed_targets import TypedTargets
from pybuild.api.attribute import Attribute, in_attribute
from pybuild.api.configuration import Configuration
from pybuild.api.context import Context, Surroundings
from pybuild.api.depset import Depset, depset
from pybuild.api.file import File
from pybuild.api.label import Label, LabelParser, join
from pybuild.api.providers import AnalysisFailureInfo, Info, PackageSpecificationInfo, PlatformInfo
from pybuild.api.rule import Definition, OutputFile, PackageGroup, Rule, SourceFile
from pybuild.api.runfiles import FilesToRun
from pybuild.api.select import Select
from pybuild.api.target import Dependencies, Target
from pybuild.api.transition import Transition
from pybuild.engine.memo import Computation, Cycle
from pybuild.errors import UserError
from pybuild.loading.loader import Loader
from pybuild.loading.patterns import Patterns
from pybuild.starlark.host import Function, struct
from pybuild.starlark.interpreter import Interpreter

_CPU_SETTING = Label("platforms", "cpu", "cpu")
_NO_PLATFORM = {"host_platform": ""}


class DependencyFailed(UserError):
    """An error that has been placed at its own target, and now only passes through those above it."""


class Analyzer:
    """`configured` and `platform` are computations of the engine."""

    def __init__(self, loader: Loader, interpreter: Interpreter) -> None:
        self.loader = loader
        self.engine = loader.engine
        self.interpreter = interpreter
        self.patterns = Patterns(loader)
        self.typed_targets = TypedTargets(self)
        self.settings = Settings(loader, interpreter, self.typed_targets)
        self.toolchains = ToolchainResolver(self)
        self.aspects = Aspects(self)
        self.test_runs = TestRuns(self)
        self._core_rules = CoreRules(self)

    def configured(self, label: Label, configuration: Configuration) -> Computation[Target]:
        declared = yield (self.loader.declaration, label)
        if isinstance(declared, SourceFile):
            return (yield (self._source, label))  # type: ignore[no-any-return]
        if isinstance(declared, PackageGroup):
            return Target(
                label,
                None,
                declared.visibility,
                providers={PackageSpecificationInfo: Info(PackageSpecificationInfo)},
            )
        if isinstance(declared, OutputFile):
            return _output_target(declared, (yield (self.configured, declared.rule, configuration)))
        try:
            return (yield from self._rule(declared, configuration))
        except DependencyFailed as error:
            if not configuration["allow_analysis_failures"]:
                raise
            failure: UserError = error
        except Cycle as cycle:
            labels = [key[1] for key in cycle.keys if isinstance(key[1], Label)]
            path = "\n  needs ".join(
                str(x) for i, x in enumerate(labels) if i in (0, len(labels) - 1) or x is not labels[i - 1]
            )
            raise DependencyFailed(
                f"these targets depend on each other:\n  {path}", declared.location
            ) from None
        except UserError as error:
            named = str(declared) in error.message
            placed = error.at(declared.location) if named else error.within(str(declared), declared.location)
            failure = DependencyFailed(placed.message, placed.location, placed.hint, placed.exit_code)
            failure.context = placed.context
            if not configuration["allow_analysis_failures"]:
                raise failure from None
        causes = depset([struct(label=label, message=failure.message)])
        providers: dict[Any, Any] = {AnalysisFailureInfo: Info(AnalysisFailureInfo, causes=causes)}
        return Target(label, configuration, declared.visibility, rule=declared, providers=providers)

    def with_configuration(self, label: Label, configuration: Configuration) -> Computation[Target]:
        """The rule's target that has this configuration. Its own transition is not applied a second time."""
        rule: Rule = yield (self.loader.declaration, label)
        return (yield (self._transitioned if rule.kind.cfg else self.configured, label, configuration))  # type: ignore[no-any-return]

    def platform(self, name: str) -> Computation[dict[Label, Label]]:
        """The value of each constraint setting on a platform."""
        label = LabelParser("", "").parse(name)
        target: Target = yield (self.configured, label, Configuration.of(_NO_PLATFORM))
        if PlatformInfo not in target.providers:
            raise UserError(f"{label} is not a platform")
        return target.info(PlatformInfo)["values"]  # type: ignore[no-any-return]

    def target_platform(self, configuration: Configuration) -> Computation[dict[Label, Label]]:
        """A typed target's triple decides the processor, unless --platforms does."""
        platform: dict[Label, Label] = yield (self.platform, configuration.platform)
        if not configuration.foreign_cpu:
            return platform
        return platform | {_CPU_SETTING: _CPU_SETTING.same_package_label(configuration.foreign_cpu)}

    def surroundings(self) -> Surroundings:
        return Surroundings(
            self.loader.repositories.modules().canonical_name,
            setting_value,
            self._has_constraint,
            self.test_runs.of,
        )

    def _has_constraint(self, configuration: Configuration, value: Info) -> bool:
        # The rule's own constraint_value has loaded the platform, so no Starlark runs here.
        return conditions.has_constraint(self.engine.get(self.target_platform, configuration), value)

    def _source(self, label: Label) -> Computation[Target]:
        declared: SourceFile = yield (self.loader.declaration, label)
        repository = self.loader.repositories.get(label.repo_name)
        file = File("", os.path.normpath(join(label.folder, label.name)), label)
        if not label.repo_name and file.path.partition("/")[0] in (".", "external"):
            raise UserError(f"{label} cannot be an input: it would lie over external/, where repositories go")
        file.origin = repository.path(join(label.package, label.name))
        file.installation = repository.installation
        return _file_target(label, None, declared.visibility, file)

    def _rule(self, rule: Rule, configuration: Configuration) -> Computation[Target]:
        kind = rule.kind
        if not kind.cfg:
            return (yield from self._analyze(rule, configuration, self.configured))
        plain = {name: value for name, value in (kind.defaults | rule.values).items() if _is_plain(value)}
        after = yield from self.settings.apply(kind.cfg, configuration, rule.label, plain)
        if len(after) > 1:
            raise UserError(f"the transition of {rule} must lead to one configuration, not {len(after)}")
        target: Target = yield (self._transitioned, rule.label, after[0][1])
        if configuration["target"] and kind.cfg.reads_typed_target:
            steered = yield from sharing.is_steered(
                self.settings, kind.cfg, configuration, rule, plain, [target]
            )
            return target.variant(steered=True) if steered else target
        return target

    def _transitioned(self, label: Label, configuration: Configuration) -> Computation[Target]:
        """Its own key, so that all the configurations that lead to this one share the result."""
        rule = yield (self.loader.declaration, label)
        return (yield from self._analyze(rule, configuration, self._transitioned))

    def _analyze(self, rule: Rule, configuration: Configuration, caller: Any) -> Computation[Target]:
        kind = rule.kind
        values, consulted = yield from self._resolve(rule, configuration)
        target = Target(rule.label, configuration, rule.visibility, rule=rule, values=values)
        toolchains: dict[Label, Any] = {}
        uses_target = False
        direct: list[Target] = []
        if values["target_compatible_with"]:
            constraints = []
            for label in values["target_compatible_with"]:
                constraints.append((yield (self.configured, label, configuration)))
            consulted += constraints
            platform = yield (self.target_platform, configuration)
            if unmet := conditions.unmet_constraints(platform, constraints):
                target.incompatible = f"{rule.label} needs {', '.join(map(str, unmet))}"
        if not target.incompatible:
            target.dependencies = yield from self.dependencies(
                rule, kind, kind.dependencies, values, configuration
            )
            direct = [dependency for entries in target.dependencies.values() for _, dependency, _ in entries]
            # A suite, and a rule that only collects results, skip the tests that cannot run.
            blocked = [
                d for d in direct if d.incompatible and not (d.is_test and "tests" in target.dependencies)
            ]
            if blocked:
                target.incompatible = blocked[0].incompatible
            elif kind.toolchains:
                toolchains, uses_target = yield from self.toolchains.resolve_all(
                    kind.toolchains, configuration
                )
        if (
            configuration["target"]
            and not uses_target
            and not (yield from sharing.needs_typed_target(self.settings, target, consulted))
        ):
            return (yield (caller, rule.label, configuration.changed({"target": None})))  # type: ignore[no-any-return]
        if target.incompatible:
            return target
        if configuration["allow_analysis_failures"] and (failed := _failures(direct)):
            target.providers[AnalysisFailureInfo] = Info(AnalysisFailureInfo, causes=failed)
            return target
        if kind.implementation is None:
            return (yield from self._core_rules.analyze(target, rule, configuration))
        needs = (*kind.exec_compatible_with, *values["exec_compatible_with"])
        if needs and (unmet := (yield from self.toolchains.unmet_on_host(needs, configuration))):
            raise UserError(
                f"its actions need {', '.join(map(str, unmet))}, which the execution platform lacks"
            )
        ctx = Context(kind, rule, configuration, values, target.dependencies, toolchains, self.surroundings())
        target.providers, target.alive = run_implementation(self.interpreter, kind, ctx)
        finish_rule(target, rule, ctx, self.loader.repositories.modules())
        return target

    def _resolve(
        self, rule: Rule, configuration: Configuration
    ) -> Computation[tuple[dict[str, Any], list[Target]]]:
        """Every attribute's value, and the conditions that were consulted."""
        kind = rule.kind
        values = kind.defaults | rule.values
        consulted: dict[Label, Target] = {}
        for name, value in rule.values.items():
            if isinstance(value, Select):
                try:
                    for label in value.conditions():
                        consulted[label] = yield (self.configured, label, configuration)
                    values[name] = conditions.resolve(value, kind.attributes[name], consulted)
                    kind.attributes[name].check(values[name])
                except (DependencyFailed, Cycle):
                    raise
                except UserError as error:
                    raise in_attribute(error, name, rule) from None
        for name in kind.computed:
            if isinstance(function := values[name], Function):
                values[name] = self._computed_default(rule, kind.attributes[name], function, values)
        return values, list(consulted.values())

    def _computed_default(
        self, rule: Rule, attribute: Attribute, function: Function, values: dict[str, Any]
    ) -> Any:
        if function.parameters is None or not set(function.parameters) <= set(values):
            raise UserError(
                f"the computed default {function.name} must be a top-level function of attributes"
            )
        value = self.interpreter.call(function, *(values[name] for name in function.parameters))
        parser = self.loader.repositories.parser(rule.label.repo_name, rule.label.package)
        return Attribute(attribute.type).default if value is None else attribute.read(value, parser)

    def dependencies(
        self,
        rule: Rule,
        definition: Definition,
        attributes: dict[str, Attribute],
        values: dict[str, Any],
        configuration: Configuration,
    ) -> Computation[Dependencies]:
        dependencies: Dependencies = {}
        for name, attribute in attributes.items():
            if not values[name]:
                continue
            entries = dependencies[name] = []
            try:
                branches: list[tuple[str | None, Configuration]] = [(None, configuration)]
                if isinstance(attribute.cfg, Transition):
                    branches = yield from self.settings.apply(
                        attribute.cfg, configuration, rule.label, values
                    )
                elif attribute.cfg == "exec":
                    branches = [(None, configuration.for_tools())]
                aspects = applications(attribute.aspects, values) if attribute.aspects else ()
                for label in attribute.labels(values[name]):
                    for key, branch in branches:
                        target: Target = yield (self.configured, label, branch)
                        if aspects:
                            target = yield from self.aspects.apply(target, aspects, branch["target"])
                        if not label.shares_package_with(rule.label) and configuration["check_visibility"]:
                            yield from self._check_visibility(rule, definition, name, label, target)
                        if not target.incompatible and AnalysisFailureInfo not in target.providers:
                            check_dependency(rule, attribute, label, target)
                        entries.append((label, target, key))
            except (DependencyFailed, Cycle):
                raise
            except UserError as error:
                raise (error if error.location else in_attribute(error, name, rule)) from None
        return dependencies

    def _check_visibility(
        self, rule: Rule, definition: Definition, name: str, label: Label, target: Target
    ) -> Computation[None]:
        if (yield from is_visible(self.loader, label, target.visibility, rule.label)):
            return
        # A default belongs to the file that defines the rule.
        home = definition.defined_in if name not in rule.values else None
        if not (home and (yield from is_visible(self.loader, label, target.visibility, home))):
            hint = f'add "{rule.label.same_package_label("__pkg__")}" to its visibility'
            raise UserError(f"{label} is not visible from here", hint=hint)


def _is_plain(value: Any) -> bool:
    return not isinstance(value, (Select, Function))


def _failures(targets: list[Target]) -> Depset:
    return depset(
        transitive=[t.info(AnalysisFailureInfo)["causes"] for t in targets if t.info(AnalysisFailureInfo)]
    )


def _file_target(
    label: Label, configuration: Configuration | None, visibility: tuple[Label, ...], file: File
) -> Target:
    files = Depset((file,), File)
    return Target(label, configuration, visibility, files, is_file=True, files_to_run=FilesToRun(file))


def _output_target(declared: OutputFile, maker: Target) -> Target:
    file = maker.outputs.get(declared.label)
    if file is None:
        # Its rule is incompatible, or has failed where that is allowed.
        return maker.variant(label=declared.label, is_file=True)
    target = _file_target(declared.label, maker.configuration, declared.visibility, file)
    target.rule, target.validations = maker.rule, maker.validations
    return target
