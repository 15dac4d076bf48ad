"""What the events say of the requested targets. It is plain data, so a stored analysis can hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.request import Analysis, Goal, Request, Requests
from pybuild.analysis.suites import expand_with_suites, is_suite, through_aliases
from pybuild.api.action import TestAction
from pybuild.api.configuration import Configuration
from pybuild.api.depset import EMPTY, Depset
from pybuild.api.label import Label
from pybuild.api.providers import OutputGroupInfo
from pybuild.api.rule import Declaration, Rule, kind_of
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.patterns import Pattern, parse_pattern
from pybuild.stored import codec


@codec.storable
@dataclass(eq=False)
class Requested:
    """One target in one configuration."""

    label: Label
    configuration: Configuration | None
    kind: str
    tags: tuple[str, ...]
    test_size: str
    # Those of the rule that an alias stands for, with what Bazel adds for a test.
    built_tags: tuple[str, ...]
    # All that must be made for it.
    files: Depset = EMPTY
    groups: dict[str, Depset] = field(default_factory=dict)
    runs: tuple[TestAction, ...] = ()
    # Why it is skipped.
    incompatible: str = ""


@codec.storable
@dataclass(eq=False)
class Outlined(Analysis):
    requested: list[Requested] = field(default_factory=list)
    tests_of_suites: dict[Label, list[Label]] = field(default_factory=dict)
    bad_patterns: dict[str, list[UserError]] = field(default_factory=dict)
    # The targets that an error kept from being analyzed.
    untried: list[Label] = field(default_factory=list)


def outlined(requests: Requests, analyzer: Analyzer, request: Request) -> Computation[Analysis]:
    analysis: Analysis = yield (requests.analyze, request)
    outline = Outlined(**vars(analysis))
    # A test and its alias share their runs, which are told of once.
    runs = dict(analysis.tests)
    goals = sorted(analysis.goals, key=lambda goal: goal.target.alias is not None)
    found: dict[tuple[Label, Configuration | None], Requested] = {}
    for goal in (*goals, *(Goal(target, EMPTY, EMPTY) for target in analysis.skipped)):
        each = yield from _requested(analyzer, goal, request.output_groups)
        if found.setdefault((each.label, each.configuration), each) is each:
            each.runs = runs.pop(goal.target.actual or goal.target, ())
    # These run for a report that was asked for.
    for test, own in runs.items():
        each = yield from _requested(analyzer, Goal(test, EMPTY, own[0].required if own else EMPTY), ())
        found.setdefault((each.label, each.configuration), each).runs = own
    outline.requested = list(found.values())
    yield from _add_patterns(outline, analyzer, request)
    return outline


def _requested(analyzer: Analyzer, goal: Goal, groups: Sequence[str]) -> Computation[Requested]:
    target = goal.target
    label = (target.alias or target).label
    declared: Declaration = yield (analyzer.loader.declaration, label)
    rule = declared if isinstance(declared, Rule) else target.rule
    test = target.rule if target.is_test else None
    each = Requested(
        label,
        target.configuration,
        kind_of(declared),
        tuple(rule.value("tags")) if rule else (),
        test.value("size") if test else "",
        _built_tags(target.rule) if target.rule and not target.is_file else (),
        goal.files,
        incompatible=target.incompatible,
    )
    offered = {**target.info(OutputGroupInfo), "default": target.files}
    for name in dict.fromkeys(("default", *(name.lstrip("+") for name in groups))):
        files = offered.get(name)
        if files and not name.startswith("_") and (files is goal.shown or files in goal.shown.children):
            each.groups[name] = files
    return each


def _built_tags(rule: Rule) -> tuple[str, ...]:
    tags = list(rule.value("tags"))
    if rule.kind.test:
        tags += (rule.value("size"), rule.test_timeout())
        tags += (name if rule.value(name) else f"no{name}" for name in ("flaky", "local"))
    return tuple(tags)


def _add_patterns(outline: Outlined, analyzer: Analyzer, request: Request) -> Computation[None]:
    loader, expander = analyzer.loader, analyzer.patterns
    parser = loader.repositories.parser("", request.folder)
    patterns = {text: parse_pattern(text, parser) for text in request.patterns}
    for text, pattern in patterns.items() if outline.errors else ():
        if errors := (yield from expander.expand([pattern])).errors:
            outline.bad_patterns[text] = errors
    known = {each.label for each in outline.requested} | {label for label, _, _ in outline.broken}
    has_stopped = outline.errors and not request.keep_going
    for label in (yield from expander.expand(map(patterns.__getitem__, request.patterns))).labels:
        if label in known:
            continue
        if is_suite((yield from through_aliases(loader, label))):
            suite = Pattern(label.repo_name, label.package, label.name)
            members = (yield from expand_with_suites(loader, expander, [suite])).labels
            outline.tests_of_suites[label] = [member for member in members if member != label]
        elif has_stopped and not (request.build_tag_filters or request.build_tests_only):
            outline.untried.append(label)
