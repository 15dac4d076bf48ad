"""Configured targets: a rule's selects resolved, its dependencies analyzed, its implementation run."""

from collections.abc import Callable, Iterable
from typing import Any

from pybuild.analysis import conditions, sharing, warnings
from pybuild.analysis.absent_files import AbsentFiles
from pybuild.analysis.aspects import Aspects
from pybuild.analysis.core_rules import CoreRules
from pybuild.analysis.dependencies import DependencyFailed, DependencyResolver
from pybuild.analysis.implementation import finish_rule, run_implementation
from pybuild.analysis.platforms import Platforms, has_constraint, unmet_constraints
from pybuild.analysis.settings import Settings, setting_value
from pybuild.analysis.test_runs import TestRuns
from pybuild.analysis.toolchains import ToolchainResolver
from pybuild.analysis.typed_targets import TypedTargets
from pybuild.analysis.workspace_status import status_files
from pybuild.api.action import Action
from pybuild.api.attribute import Attribute, in_attribute
from pybuild.api.configuration import Configuration
from pybuild.api.context import Context, Surroundings
from pybuild.api.depset import Depset, depset
from pybuild.api.file import File
from pybuild.api.label import Label, join
from pybuild.api.providers import AnalysisFailureInfo, Info, PackageSpecificationInfo
from pybuild.api.rule import OutputFile, PackageGroup, Rule, SourceFile
from pybuild.api.runfiles import FilesToRun
from pybuild.api.select import Select
from pybuild.api.target import NO_WARNINGS, Target
from pybuild.engine.memo import Computation, Cycle
from pybuild.errors import UserError
from pybuild.loading.loader import Loader
from pybuild.loading.patterns import Patterns
from pybuild.starlark.host import Function
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.values import struct


class Analyzer:
    """`configured` is a computation of the engine. The helpers get it, and none knows the analyzer."""

    def __init__(self, loader: Loader, interpreter: Interpreter, exec_root: str) -> None:
        self.loader = loader
        self.engine = loader.engine
        self.interpreter = interpreter
        self.patterns = Patterns(loader)
        self.typed_targets = TypedTargets(loader, self.patterns)
        self._platforms = Platforms(self.configured)
        self.settings = Settings(loader, interpreter, self.typed_targets, self._platforms)
        self._dependencies = DependencyResolver(
            loader, self.settings, self.configured, self._source, self._absent_source
        )
        self.absent_files = AbsentFiles(loader)
        self.toolchains = ToolchainResolver(loader, self.patterns, self.configured, self._platforms)
        self.aspects = Aspects(
            interpreter, self.with_configuration, self._dependencies, self.toolchains, self.surroundings
        )
        self.test_runs = TestRuns(loader, self.configured, self.with_configuration)
        self._core_rules = CoreRules(
            loader, self.configured, self._platforms, self.settings, self.typed_targets
        )
        self._status_files = status_files(exec_root)
        # Is told of each rule's actions as soon as they are known.
        self.on_actions: Callable[[Iterable[Action]], None] | None = None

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
            named = error.subject == declared
            placed = error.at(declared.location) if named else error.within(str(declared), declared.location)
            failure = DependencyFailed(placed.message, placed.location, placed.hint, placed.exit_code)
            failure.context, failure.cause = placed.context, placed.cause
            if not configuration["allow_analysis_failures"]:
                raise failure from None
        causes = depset([struct(label=label, message=failure.message)])
        providers: dict[Any, Any] = {AnalysisFailureInfo: Info(AnalysisFailureInfo, causes=causes)}
        return Target(label, configuration, declared.visibility, rule=declared, providers=providers)

    def with_configuration(self, label: Label, configuration: Configuration) -> Computation[Target]:
        """The rule's target that has this configuration. Its own transition is not applied a second time."""
        rule: Rule = yield (self.loader.declaration, label)
        return (yield (self._transitioned if rule.kind.cfg else self.configured, label, configuration))  # type: ignore[no-any-return]

    def surroundings(self) -> Surroundings:
        return Surroundings(
            self.loader.repositories.modules().canonical_name,
            setting_value,
            self._has_constraint,
            self.test_runs.of,
            self._status_files,
            self._read_source,
            self.loader.read_output,
            self._environment_file,
        )

    def _environment_file(
        self, interpreter: str, packages: tuple[str, ...], path: str
    ) -> tuple[File, tuple[str, ...]]:
        members, warnings = self.loader.repositories.choose_environment(interpreter, packages)
        if not self.loader.repositories.exists(members.name, path):
            raise UserError(f"the Python environment has no file {path}")
        return self._source_file(Label(members.name, "", path)), warnings

    def _read_source(self, label: Label) -> bytes | None:
        repositories = self.loader.repositories
        return repositories.read(label.repo_name, join(label.package, label.name))

    def _has_constraint(self, configuration: Configuration, value: Info) -> bool:
        # The rule's own constraint_value has loaded the platform, so no Starlark runs here.
        return has_constraint(self.engine.get(self._platforms.of_targets, configuration), value)

    def _source(self, label: Label) -> Computation[Target]:
        declared: SourceFile = yield (self.loader.declaration, label)
        return _file_target(label, None, declared.visibility, self._source_file(label))

    def _absent_source(self, label: Label) -> Target:
        file = self.absent_files.stand_ins[label] = self._source_file(label)
        return _file_target(label, None, (), file)

    def _source_file(self, label: Label) -> File:
        repository = self.loader.repositories.get(label.repo_name)
        file = File("", (label.folder or ".") if label.name == "." else join(label.folder, label.name), label)
        if not label.repo_name and file.path.partition("/")[0] in (".", "external"):
            raise UserError(f"{label} cannot be an input: it would lie over external/, where repositories go")
        file.origin = repository.path(join(label.package, label.name))
        file.installation = repository.installation
        return file

    def _rule(self, rule: Rule, configuration: Configuration) -> Computation[Target]:
        kind = rule.kind
        if rule.macro and not rule.macro.may_name(rule.label.name):
            raise UserError(rule.macro.naming_error(rule.label.name))
        if not kind.cfg:
            return (yield from self._analyze(rule, configuration, self.configured))
        plain = {name: value for name, value in (kind.defaults | rule.values).items() if _is_plain(value)}
        after = yield from self.settings.apply(kind.cfg, configuration, rule.label, plain)
        if len(after) > 1:
            raise UserError(f"its transition must lead to one configuration, not {len(after)}")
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
        target = Target(rule.label, configuration, rule.visibility, rule=rule)
        consulted = yield from self._choose_values(target, rule, configuration)
        values = target.values
        toolchains: dict[Label, Any] = {}
        uses_target = False
        from_toolchains = NO_WARNINGS
        direct: list[Target] = []
        if values["target_compatible_with"]:
            constraints = []
            for label in values["target_compatible_with"]:
                constraints.append((yield (self.configured, label, configuration)))
            consulted += constraints
            platform = yield (self._platforms.of_targets, configuration)
            if unmet := unmet_constraints(platform, constraints):
                target.incompatible = f"{rule.label} needs {', '.join(map(str, unmet))}"
        if not target.incompatible:
            target.dependencies = yield from self._dependencies.resolve(
                rule, kind, values, configuration, self.aspects.apply
            )
            direct = [dependency for entries in target.dependencies.values() for _, dependency, _ in entries]
            # A suite, and a rule that only collects results, skip the tests that cannot run.
            blocked = [
                d for d in direct if d.incompatible and not (d.is_test and "tests" in target.dependencies)
            ]
            if blocked:
                target.incompatible = blocked[0].incompatible
            elif kind.toolchains:
                toolchains, uses_target, from_toolchains = yield from self.toolchains.resolve_all(
                    kind.toolchains, configuration, rule.label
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
        target.warnings = warnings.merged([from_toolchains, *(d.warnings for d in direct if d.warnings)])
        if kind.implementation is None:
            return (yield from self._core_rules.analyze(target, rule, configuration))
        needs = (*kind.exec_compatible_with, *values["exec_compatible_with"])
        if needs and (unmet := (yield from self._platforms.unmet_on_host(needs, configuration))):
            raise UserError(
                f"its actions need {', '.join(map(str, unmet))}, which the execution platform lacks"
            )
        ctx = Context(kind, rule, configuration, values, target.dependencies, toolchains, self.surroundings())
        try:
            target.providers, target.alive = run_implementation(self.interpreter, kind, ctx)
        except UserError as error:
            if configuration["allow_analysis_failures"]:
                raise
            # A mistyped name is the likelier cause.
            absent = self.absent_files.first_named(target.dependencies)
            if absent and not absent.hint:
                absent.hint = f"the rule then fails: {error.message}"
            raise absent or error from None
        finish_rule(target, rule, ctx, self.loader.repositories.modules())
        if self.on_actions:
            self.on_actions(target.actions)
        for text in warnings.of_deprecated(rule, direct):
            ctx.warn(text)
        if rule.label.repo_name == "pybuild":
            for text in (yield from self.toolchains.passed_over(rule.label, configuration)):
                ctx.warn(text)
        if ctx.warnings:
            target.warnings = warnings.merged([target.warnings, ctx.warnings])
        return target

    def _choose_values(
        self, target: Target, rule: Rule, configuration: Configuration
    ) -> Computation[list[Target]]:
        """Resolves the selects and the computed defaults, and gives the conditions that were consulted."""
        kind = rule.kind
        chosen: dict[str, Any] = {}
        consulted: dict[Label, Target] = {}
        for name, value in rule.values.items():
            if isinstance(value, Select):
                try:
                    for label in value.conditions():
                        condition = consulted[label] = yield (self.configured, label, configuration)
                        yield from self._dependencies.check_condition(
                            rule, name, label, condition, configuration
                        )
                    chosen[name] = conditions.resolve(value, kind.attributes[name], consulted)
                    kind.attributes[name].check(chosen[name])
                except (DependencyFailed, Cycle):
                    raise
                except UserError as error:
                    raise in_attribute(error, name, rule) from None
        for name in kind.computed:
            values = kind.defaults | rule.values | chosen
            if isinstance(function := values[name], Function):
                chosen[name] = self._computed_default(rule, kind.attributes[name], function, values)
        if chosen:
            target.chosen = chosen
        return list(consulted.values())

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
    target.rule, target.validations, target.warnings = maker.rule, maker.validations, maker.warnings
    return target
