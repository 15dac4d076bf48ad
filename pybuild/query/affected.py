"""Narrows a request to the targets that a change can reach.

The engine knows all that each analysis read: BUILD and .bzl files, folder listings, sources and toolchains.
A target that read nothing that changed is as it was, so the old revision need not be loaded.
"""

import contextlib
import os
from collections.abc import Collection, Iterable
from typing import Any

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.request import Request, Requests
from pybuild.analysis.suites import expand_with_suites
from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.api.target import Target
from pybuild.engine.files import Files
from pybuild.engine.memo import Key
from pybuild.errors import UserError
from pybuild.loading.patterns import parse_pattern
from pybuild.query.git import Changes
from pybuild.query.targets import TargetGraph

# In a pattern these are wildcards, so a target of such a name cannot be left out.
_WILDCARDS = ("all", "*", "all-targets")


def narrow(
    request: Request, analyzer: Analyzer, requests: Requests, changes: Changes, settings: Iterable[str]
) -> Request:
    """`settings` are the files that can change any target. What fails analysis stays in, to be reported."""
    engine, loader = analyzer.engine, analyzer.loader
    options_key = (requests.configurations, request._replace(patterns=()))
    _, configurations = engine.get(*options_key)
    parser = loader.repositories.parser("", request.folder)
    patterns = tuple(parse_pattern(text, parser) for text in request.patterns)
    candidates: dict[Label, list[Key]] = {}
    suites = []
    for label in engine.get(expand_with_suites, loader, analyzer.patterns, patterns).labels:
        keys = [(analyzer.configured, label, configuration) for configuration in configurations]
        with contextlib.suppress(UserError):
            targets: list[Target] = [engine.get(*key) for key in keys]
            if any(target.tests is not None for target in targets):
                suites.append(label)
            # An aspect of the command line is no part of the target's own analysis.
            elif label.name not in _WILDCARDS and not request.aspects:
                candidates[label] = keys

    def changed(key: Key, value: Any) -> bool:
        if isinstance(getattr(key[0], "__self__", None), Files) and os.path.isabs(key[1]):
            return changes.may_touch(key[1]) if isinstance(value, bytes) else changes.touch(key[1])
        if isinstance(value, Target) and value.is_file and value.configuration is None:
            return any(not f.installation and changes.may_touch(f.origin) for f in value.files.to_list())
        return False

    reached = engine.reached_from(changed)
    if options_key in reached or any(map(changes.touch, settings)):
        return request
    regrouped = _in_changed_suites(analyzer, suites, reached)
    spared = [
        "-" + label.starlark_str()
        for label, keys in candidates.items()
        if label not in regrouped and not any(key in reached for key in keys)
    ]
    return request._replace(patterns=(*request.patterns, *spared))


def _in_changed_suites(analyzer: Analyzer, suites: list[Label], reached: Collection[Key]) -> set[Label]:
    """A test that has not changed may still be new to a suite."""
    graph = TargetGraph(analyzer, "", keep_going=True)
    tests: set[Label] = set()
    seen = set(suites)
    for label in suites:
        rule = graph.declaration(label)
        if isinstance(rule, Rule) and rule.kind.name in ("test_suite", "alias"):
            if (analyzer.loader.declaration, label) in reached:
                tests |= graph.tests(label)
            suites += (member for member in graph.dependencies(label) if member not in seen)
            seen.update(graph.dependencies(label))
    return tests
