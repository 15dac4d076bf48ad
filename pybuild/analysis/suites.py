"""Opens test suites from their declarations alone.

So a negative pattern can take a test out of a suite, and a test that fails analysis spares the others.
What is wrong with a suite is left for its own analysis to say.
"""

import contextlib
from collections.abc import Callable, Iterable
from typing import TypeGuard

from pybuild.analysis.core_rules import implicit_tests, matches_tags
from pybuild.api.label import Label
from pybuild.api.rule import Declaration, Rule
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.loader import Loader
from pybuild.loading.patterns import Matches, Pattern, Patterns


def is_suite(declared: Declaration | None) -> TypeGuard[Rule]:
    return isinstance(declared, Rule) and declared.kind.name == "test_suite"


def expand_with_suites(
    loader: Loader,
    expander: Patterns,
    patterns: Iterable[Pattern],
    brings: Callable[[Rule, Rule], bool] = lambda suite, test: True,
) -> Computation[Matches]:
    """Like `Patterns.expand`, but a pattern that matches a suite also matches the tests that it `brings`."""
    matches = Matches({}, [])
    for pattern in patterns:
        found = yield from expander.expand([pattern._replace(negative=False)], with_manual=pattern.negative)
        matches.errors.extend(found.errors)
        labels = dict(found.labels)
        for label, named in found.labels.items():
            declared = yield from through_aliases(loader, label)
            if is_suite(declared) and (named or declared.label == label):
                for test in (yield from _tests_in(loader, declared)):
                    if not (pattern.negative or brings(declared, test)):
                        continue
                    # An alias runs its test only when it is named.
                    labels[test.label] = labels.get(test.label, False) or test.kind.name == "alias"
        for label, named in labels.items():
            if pattern.negative:
                matches.labels.pop(label, None)
            else:
                matches.labels[label] = named or matches.labels.get(label, False)
    return matches


def _tests_in(loader: Loader, top: Rule) -> Computation[list[Rule]]:
    tests: list[Rule] = []
    suites = [top]
    for suite in suites:
        members = suite.value("tests")
        if not members:
            package = yield (loader.package, suite.label.repo_name, suite.label.package)
            members = implicit_tests(package)
        wanted = suite.value("tags")
        for member in members:
            rule = yield from through_aliases(loader, member)
            if is_suite(rule):
                if not any(rule is known for known in suites):
                    suites.append(rule)
            elif rule and (rule.kind.name == "alias" or (rule.kind.test and matches_tags(rule, wanted))):
                tests.append(rule)
    return tests


def through_aliases(loader: Loader, label: Label) -> Computation[Rule | None]:
    """Stops at an alias that has a select. None for a file, or for what cannot be loaded."""
    seen = {label}
    with contextlib.suppress(UserError):
        while isinstance(rule := (yield (loader.declaration, label)), Rule):
            actual = rule.value("actual") if rule.kind.name == "alias" else None
            if not isinstance(actual, Label) or actual in seen:
                return rule
            seen.add(label := actual)
    return None
