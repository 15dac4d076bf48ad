"""From a command line's patterns and options to the files that it asks for."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pybuild.analysis import coverage, warnings
from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.applications import applications
from pybuild.analysis.core_rules import matches_tags
from pybuild.analysis.lookahead import Lookahead
from pybuild.analysis.suites import expand_with_suites, is_suite, through_aliases
from pybuild.analysis.test_filters import TestFilters
from pybuild.analysis.typed_targets import LABEL_STARTS
from pybuild.api.action import ReportAction, TestAction
from pybuild.api.configuration import Configuration
from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.file import File
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import OutputGroupInfo
from pybuild.api.rule import Aspect, Rule
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import ExitCode, UserError, one_for_each_cause
from pybuild.loading.patterns import parse_pattern


class Request(NamedTuple):
    patterns: tuple[str, ...]
    # The working directory, relative to the workspace.
    folder: str = ""
    # Native options by name, and the text of `--//pkg:flag=value`.
    options: tuple[tuple[str, Any], ...] = ()
    flags: tuple[tuple[str, str], ...] = ()
    typed_targets: tuple[str, ...] = ()
    aspects: tuple[str, ...] = ()
    aspect_parameters: tuple[tuple[str, str], ...] = ()
    output_groups: tuple[str, ...] = ()
    build_tag_filters: tuple[str, ...] = ()
    keep_going: bool = False
    run_tests: bool = False
    test_filters: TestFilters = TestFilters()
    build_tests_only: bool = False

    @property
    def picks_tests(self) -> bool:
        """Whether suites are opened and the filters of tests apply."""
        return self.run_tests or self.build_tests_only


class Goal(NamedTuple):
    target: Target
    # What is shown as its result, and all that must be made for it.
    shown: Depset
    files: Depset
    # Whether it was asked for outright, and not by a wildcard.
    named: bool = False


@dataclass(eq=False)
class Analysis:
    # With no typed target.
    configuration: Configuration
    goals: list[Goal] = field(default_factory=list)
    # The runs of each test; none for one that is skipped.
    tests: dict[Target, tuple[TestAction, ...]] = field(default_factory=dict)
    # Tests whose analysis failed.
    broken_tests: list[tuple[Label, Configuration]] = field(default_factory=list)
    # Each requested target whose analysis failed.
    broken: list[tuple[Label, Configuration, UserError]] = field(default_factory=list)
    # The suites whose tests are among `tests`.
    suites: list[Target] = field(default_factory=list)
    skipped: list[Target] = field(default_factory=list)
    errors: list[UserError] = field(default_factory=list)
    # How many requested targets were tried, and how many of those failed.
    tried: int = 0
    failed: int = 0
    warnings: list[str] = field(default_factory=list)
    # With coverage, the lines of the requested targets that no test depends on.
    baseline_coverage: File | None = None
    everything: Depset = EMPTY


class Requests:
    """`analyze` is a computation of the engine, so that asking again costs nothing."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._lookahead = Lookahead(analyzer.loader)

    def configurations(self, request: Request) -> Computation[tuple[Configuration, list[Configuration]]]:
        """The configuration with no typed target, and those to build in."""
        analyzer = self._analyzer
        parser = analyzer.loader.repositories.parser("", request.folder)
        options = dict(request.options) | (yield from analyzer.settings.from_flags(request.flags, parser))
        options["platforms"] = [parser.parse(name).starlark_str() for name in options.get("platforms", ())]
        if "host_platform" in options:
            options["host_platform"] = parser.parse(options["host_platform"]).starlark_str()
        base = yield from analyzer.settings.platform_flags.of_command_line(options)
        configurations = []
        for spec in request.typed_targets:
            spec = parser.parse(spec).starlark_str() if spec.startswith(LABEL_STARTS) else spec
            try:
                canonical = spec and (yield (analyzer.typed_targets.canonical, spec))
            except UserError as error:
                if error.location or error.exit_code != ExitCode.BUILD_FAILED:
                    raise
                raise UserError(error.message, hint=error.hint, exit_code=ExitCode.BAD_COMMAND_LINE) from None
            configurations.append(base.changed({"target": canonical}))
        return base, list(dict.fromkeys(configurations)) or [base]

    def analyze(self, request: Request) -> Computation[Analysis]:
        analyzer = self._analyzer
        parser = analyzer.loader.repositories.parser("", request.folder)
        base, configurations = yield (self.configurations, request._replace(patterns=()))
        yield from analyzer.toolchains.check_extra(base)
        aspects = []
        for name in request.aspects:
            aspects.append((yield from self._aspect(name, parser)))
        wanted = applications(tuple(aspects), dict(request.aspect_parameters))
        patterns = [parse_pattern(text, parser) for text in request.patterns]
        if request.picks_tests:
            brings = functools.partial(_suite_brings, request)
            matches = yield from expand_with_suites(analyzer.loader, analyzer.patterns, patterns, brings)
        else:
            matches = yield from analyzer.patterns.expand(patterns)
        narrowed = request.build_tag_filters or request.build_tests_only
        if not narrowed:
            self._lookahead.at(matches.labels)
        analysis = Analysis(base)
        failures: list[tuple[UserError, Label | None]] = [(error, None) for error in matches.errors]
        seen: set[Target] = set()
        complete: set[Any] = set()
        for label, named in matches.labels.items():
            if failures and not request.keep_going:
                break
            declared = (yield (analyzer.loader.declaration, label)) if request.run_tests or narrowed else None
            left_out = narrowed and not (yield from self._is_wanted(declared, named, request))
            if left_out and not (request.run_tests and named and (yield from self._may_report(label))):
                continue
            analysis.tried += 1
            for configuration in configurations:
                try:
                    target: Target = yield (analyzer.configured, label, configuration)
                    if left_out and not _reports(target):
                        continue
                    if wanted or target not in seen:
                        seen.add(target)
                        if wanted:
                            target = yield from analyzer.aspects.apply(
                                target, wanted, configuration["target"]
                            )
                        # Its tests are among the matches already.
                        if request.picks_tests and is_suite(declared):
                            analysis.suites.append(target)
                        else:
                            self._add(analysis, target, named, request, complete)
                except UserError as error:
                    failures.append((error, label))
                    analysis.broken.append((label, configuration, error))
                    if request.run_tests and _is_picked(declared, request):
                        analysis.broken_tests.append((label, configuration))
        analysis.errors = one_for_each_cause(failures)
        analysis.failed = len({label for _, label in failures if label})
        analysis.warnings = warnings.lines(warnings.merged(goal.target.warnings for goal in analysis.goals))
        analysis.warnings += _absent_output_groups(analysis.goals, request.output_groups)
        runs = [file for actions in analysis.tests.values() for run in actions for file in run.output_files]
        if base.coverage_enabled and analysis.tests and not analysis.errors:
            runs += yield from self._untested_lines(analysis)
        analysis.everything = Depset((*(goal.files for goal in analysis.goals), *runs), File)
        return analysis

    def _is_wanted(self, declared: Any, named: bool, request: Request) -> Computation[bool]:
        """The filters of the build leave out no test that is to run, nor what may lead to one."""
        if not isinstance(declared, Rule):
            return not request.build_tests_only
        if request.picks_tests:
            rule = (yield from through_aliases(self._analyzer.loader, declared.label)) if named else declared
            if _is_picked(rule, request) or is_suite(rule) or (named and rule and rule.kind.name == "alias"):
                return True
        tags = list(request.build_tag_filters)
        return not request.build_tests_only and matches_tags(declared, tags, any_will_do=True)

    def _may_report(self, label: Label) -> Computation[bool]:
        """Only analysis shows that a rule reports on tests. One that does is testonly, as they are."""
        rule = yield from through_aliases(self._analyzer.loader, label)
        return bool(rule and rule.value("testonly") and not rule.kind.test)

    def _untested_lines(self, analysis: Analysis) -> Computation[list[File]]:
        targets = [goal.target for goal in analysis.goals if not goal.target.is_test]
        if set(coverage.sources_of(targets)) <= set(coverage.sources_of(analysis.tests)):
            return []
        tools = yield from self._analyzer.settings.platform_flags.for_tools(analysis.configuration)
        collector: Target = yield (self._analyzer.configured, coverage.COLLECTOR, tools)
        analysis.baseline_coverage = coverage.baseline(collector, targets, analysis.configuration)
        return [analysis.baseline_coverage]

    def _add(
        self, analysis: Analysis, target: Target, named: bool, request: Request, complete: set[Any]
    ) -> None:
        """`complete` holds the files and sets that are known to lack no source."""
        if target.incompatible and named:
            location = target.rule.location if target.rule else None
            raise UserError(
                f"{target.label} cannot be built in this configuration: {target.incompatible}", location
            )
        # As in Bazel, a wildcard does not run a test through its alias: the test may be `manual`.
        run_tests = request.run_tests and (named or target.alias is None)
        if run_tests:
            for report in _reports(target):
                analysis.tests |= report.tests
        for member in (target,) if target.tests is None else target.tests:
            filtered = member.is_test and not _is_picked((member.actual or member).rule, request)
            if member.incompatible:
                analysis.skipped.append(member)
            elif member is target or not (request.picks_tests and filtered):
                goal = goal_of(member, request.output_groups)._replace(named=named)
                if lacking := self._analyzer.absent_files.first_needed(goal.files, complete):
                    raise lacking
                analysis.goals.append(goal)
            if run_tests and member.is_test and not filtered:
                runs = () if member.incompatible else self._analyzer.test_runs.of(member)
                analysis.tests[member.actual or member] = runs

    def _aspect(self, name: str, parser: LabelParser) -> Computation[Aspect]:
        file, _, symbol = name.partition("%")
        module = yield (self._analyzer.loader.module, parser.parse(file))
        found = (
            self._analyzer.interpreter.read(module.symbol(symbol))
            if symbol in module.source.defined
            else None
        )
        if not isinstance(found, Aspect):
            raise UserError(
                f"--aspects: {file} has no aspect '{symbol}'", exit_code=ExitCode.BAD_COMMAND_LINE
            )
        return found


def _is_picked(declared: Any, request: Request) -> bool:
    is_test = isinstance(declared, Rule) and declared.kind.test
    return request.picks_tests and is_test and request.test_filters.admit(declared)


def _suite_brings(request: Request, suite: Rule, test: Rule) -> bool:
    """A test that is not run is built only if the suite is."""
    is_built = matches_tags(suite, list(request.build_tag_filters), any_will_do=True)
    return is_built or test.kind.name == "alias" or _is_picked(test, request)


def _reports(target: Target) -> list[ReportAction]:
    return [action for action in target.actions if isinstance(action, ReportAction)]


def _absent_output_groups(goals: list[Goal], groups: tuple[str, ...]) -> list[str]:
    # A group that ends in `_INTERNAL_` is a command's own, and nothing that the user asked for.
    asked = (name for name in groups if name[0] != "-" and not name.endswith("_INTERNAL_"))
    wanted = {name.removeprefix("+") for name in asked} - {"default"}
    if not wanted or not goals:
        return []
    present = {name for goal in goals for name in goal.target.info(OutputGroupInfo)}
    return [f"--output_groups: no target has the group '{name}'" for name in sorted(wanted - present)]


def goal_of(target: Target, groups: tuple[str, ...]) -> Goal:
    own = target.info(OutputGroupInfo)
    tree = target.files_to_run.tree
    if not groups and not own and not tree and not target.validations:
        return Goal(target, target.files, target.files)
    names = {"default"} if all(name[0] in "+-" for name in groups) else set()
    for name in groups:
        (names.discard if name[0] == "-" else names.add)(name.lstrip("+-"))
    shown = [target.files if name == "default" else own.get(name, EMPTY) for name in sorted(names)]
    hidden = [target.validations]
    if "default" in names:
        hidden += (
            own.get("_hidden_top_level_INTERNAL_", EMPTY),
            depset(target.files_to_run.inputs() if tree else []),
        )
    return Goal(target, Depset(tuple(shown), File), Depset((*shown, *hidden), File))
