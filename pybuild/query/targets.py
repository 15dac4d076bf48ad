"""The graph of targets as BUILD files declare them, loaded as far as a question needs."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.checks import is_visible
from pybuild.analysis.core_rules import implicit_tests, matches_tags
from pybuild.analysis.suites import is_suite
from pybuild.api.attribute import LABEL_TYPES, Attribute
from pybuild.api.label import Label, join
from pybuild.api.rule import (
    MACRO_ONLY,
    Aspect,
    Declaration,
    OutputFile,
    PackageGroup,
    Rule,
    SourceFile,
    kind_of,
)
from pybuild.api.select import Select
from pybuild.errors import Location, UserError
from pybuild.loading.loader import MissingFile
from pybuild.loading.package import Package
from pybuild.loading.patterns import parse_pattern
from pybuild.query.calls import BuildFile, CallSite
from pybuild.query.names import LabelNames
from pybuild.starlark.host import Function

# Bazel counts the labels of these attributes as dependencies too, and as tools in all rules but `toolchain`.
_FOLLOWED = ("target_compatible_with", "exec_compatible_with", "applicable_licenses", "package_metadata")
GENERATOR_ATTRIBUTES = ("generator_name", "generator_function", "generator_location")
_WILDCARDS = ("all", "*", "all-targets", None)


class Following(NamedTuple):
    """The kinds of dependency that a question takes in."""

    implicit: bool = True
    tools: bool = True
    # The package groups in a rule's visibility.
    groups: bool = True


EVERYTHING = Following()


class TargetGraph:
    """A target depends on every branch of its selects."""

    def __init__(
        self,
        analyzer: Analyzer,
        folder: str,
        following: Following = EVERYTHING,
        keep_going: bool = False,
        consistent_labels: bool = False,
    ) -> None:
        self.name = LabelNames(analyzer.loader.repositories, consistent_labels).of
        self._analyzer = analyzer
        self._loader = analyzer.loader
        self._get = analyzer.engine.get
        self._folder = folder
        self.following = following
        self._keep_going = keep_going
        self._declarations: dict[Label, Declaration] = {}
        self._edges: dict[Label, list[Label]] = {}
        self._loads: dict[Label, list[Label]] = {}
        self._loaded: set[Label] = set()
        self._read = functools.cache(lambda file: BuildFile(analyzer, file))
        # What `keep_going` has passed over, by its text.
        self.errors: dict[str, UserError] = {}

    @property
    def declared(self) -> "TargetGraph":
        return self

    def label(self, node: Label) -> Label:
        return node

    def nodes(self, labels: Iterable[Label]) -> set[Label]:
        return set(labels)

    def sorted(self, nodes: Iterable[Label]) -> list[Label]:
        return sorted(nodes, key=Label.handle_prefix)

    def matching(self, text: str) -> set[Label]:
        pattern = parse_pattern(text, self._loader.repositories.parser("", self._folder))
        if pattern.negative:
            raise UserError(f"a pattern in a query cannot be negative: {text}", hint="use 'except'")
        matches = self._get(self._analyzer.patterns.expand, (pattern,), True)
        for error in matches.errors:
            if isinstance(error, MissingFile) and pattern.name not in _WILDCARDS:
                return {Label(pattern.repo_name, pattern.package, str(pattern.name))}
            self.fail(error)
        return set(matches.labels)

    def declaration(self, label: Label) -> Declaration:
        if label not in self._declarations:
            try:
                self._declarations[label] = self._get(self._loader.declaration, label)
            except MissingFile:
                # Only a build needs the file.
                self._declarations[label] = self.package(label).targets[label.name]
            except UserError:
                if label not in self._loaded:
                    raise
                self._declarations[label] = SourceFile(label, ())
        return self._declarations[label]

    def package(self, label: Label) -> Package:
        package: Package = self._get(self._loader.package, label.repo_name, label.package)
        return package

    def kind(self, label: Label) -> str:
        return kind_of(self.declaration(label))

    def location(self, label: Label) -> Location:
        match declared := self.declaration(label):
            case Rule() | PackageGroup():
                return self.call_site(declared).location
            case OutputFile():
                return self.location(declared.rule)
        repository = self._loader.repositories.get(label.repo_name)
        return Location(repository.path(join(label.package, label.name)), 1, 1)

    def call_site(self, declared: Rule | PackageGroup) -> CallSite:
        label = declared.label
        if isinstance(declared, Rule):
            return self._read(self.build_file(label)).call_at(declared.location)
        return self._read(self.build_file(label)).call_at(self.package(label).group_locations[label.name])

    def dependencies(self, label: Label) -> list[Label]:
        if self._analyzer.engine.interrupted.is_set():
            raise KeyboardInterrupt
        if label not in self._edges:
            self._edges[label] = self._existing(label, self._named_by(self.declaration(label)))
        return self._edges[label]

    def written(self, label: Label) -> dict[str, Any]:
        """The attributes that the call of a rule set, and those that name the macro which made the call."""
        rule = self.declaration(label)
        if not isinstance(rule, Rule):
            return {}
        values = self.package(label).written(rule)
        if (site := self.call_site(rule)).macro:
            file = join(label.package, self.build_file(label).name)
            values["generator_name"] = site.name or label.name
            values["generator_function"] = site.macro
            values["generator_location"] = str(site.location._replace(file=file))
        if is_suite(rule) and not rule.value("tests"):
            values["_implicit_tests"] = sorted(self._suite_members(rule))
        return values

    def attribute(self, label: Label, name: str) -> Any:
        """None if the target has no such attribute."""
        rule = self.declaration(label)
        if not isinstance(rule, Rule):
            return None
        if name.startswith("generator_") and name not in rule.kind.attributes:
            return self.written(label).get(name, "" if name in GENERATOR_ATTRIBUTES else None)
        if name == "visibility":
            return [entry for entry in rule.visibility if entry is not MACRO_ONLY]
        if name == "features":
            return self.package(label).written(rule).get(name, [])
        if name == "timeout" and rule.kind.test:
            return rule.test_timeout()
        return self.value(rule, name)

    def value(self, rule: Rule, name: str) -> Any:
        """An attribute's value. A default that is computed from a select has none before analysis."""
        value = rule.value(name)
        if not isinstance(value, Function):
            return value
        arguments = [rule.value(parameter) for parameter in value.parameters or ()]
        if any(isinstance(argument, (Select, Function)) for argument in arguments):
            return None
        computed = self._analyzer.interpreter.call(value, *arguments)
        parser = self._loader.repositories.parser(rule.label.repo_name, rule.label.package)
        return None if computed is None else rule.kind.attributes[name].read(computed, parser)

    def labels(self, label: Label, name: str) -> list[Label]:
        rule = self.declaration(label)
        if not isinstance(rule, Rule):
            return []
        attribute = rule.kind.attributes.get(name)
        if attribute is None or not attribute.type.startswith(("output", *LABEL_TYPES)):
            return []
        named = attribute.labels(self.value(rule, name))
        return self._existing(label, package_groups(named) if name == "visibility" else named)

    def tests(self, label: Label) -> set[Label]:
        """The test itself, or those of a suite."""
        found: set[Label] = set()
        pending: list[tuple[Label, tuple[str, ...]]] = [(label, ())]
        seen = set(pending)
        for member, tags in pending:
            rule = self.declaration(member)
            inner = []
            if is_suite(rule):
                own = tuple(rule.value("tags"))
                inner = [(test, own) for test in self._existing(member, self._suite_members(rule))]
            elif isinstance(rule, Rule) and rule.kind.name == "alias":
                inner = [(actual, tags) for actual in self.labels(member, "actual")]
            elif isinstance(rule, Rule) and rule.kind.test and matches_tags(rule, list(tags)):
                found.add(member)
            pending += (entry for entry in inner if entry not in seen)
            seen.update(inner)
        return found

    def through_aliases(self, label: Label) -> set[Label]:
        """The target and all that it may stand for; for a generated file, its rule."""
        found = [label]
        for member in found:
            declared = self.declaration(member)
            if isinstance(declared, OutputFile):
                found.append(declared.rule)
            elif isinstance(declared, Rule) and declared.kind.name == "alias":
                found += [actual for actual in self.labels(member, "actual") if actual not in found]
        return set(found)

    def is_visible(self, label: Label, viewer: Label) -> bool:
        visibility = self.declaration(label).visibility
        return label.shares_package_with(viewer) or self._get(
            is_visible, self._loader, label, visibility, viewer
        )

    def build_file(self, label: Label) -> Label:
        return label.same_package_label(self.package(label).build_file.rpartition("/")[2])

    def loads(self, file: Label) -> list[Label]:
        """The .bzl files that a BUILD or .bzl file names. From now on they count as source files."""
        if file not in self._loads:
            is_module = file.name.endswith(".bzl")
            source = self._get(self._loader.module, file).source if is_module else self._read(file)
            parser = self._loader.repositories.parser(file.repo_name, file.package)
            self._loads[file] = [parser.parse(load.module) for load in source.loads]
            self._loaded.update(self._loads[file])
        return self._loads[file]

    def inputs(self, rule: Rule) -> list[Label]:
        """What XML lists for a rule. As in Bazel, that has what its aspects would need, used or not."""
        named = self.sorted(self._named_in_attributes(rule))
        if self.following.implicit:
            named += self._named_by_aspects(rule.kind.dependencies.values())
        return list(dict.fromkeys(named))

    def fail(self, error: UserError) -> None:
        if not self._keep_going:
            raise error
        self.errors.setdefault(error.cause, error)

    def _named_in_attributes(self, rule: Rule) -> Iterator[Label]:
        implicit, tools, _ = self.following
        for name, attribute in rule.kind.attributes.items():
            if isinstance(written := rule.values.get(name), Select):
                yield from written.conditions()
            is_tool = attribute.cfg == "exec" or (name in _FOLLOWED and rule.kind.name != "toolchain")
            if (attribute.depends or name in _FOLLOWED) and (tools or not is_tool):
                yield from attribute.labels(self.value(rule, name)) if implicit or name in rule.values else ()
        if is_suite(rule):
            yield from self._suite_members(rule)
        if implicit and isinstance(default := rule.value("build_setting_default"), Label):
            yield default
        if implicit and tools and _takes_package_metadata(rule):
            parser, texts = self.package(rule.label).metadata
            yield from map(parser.parse, texts)

    def _named_by(self, declared: Declaration) -> Iterator[Label]:
        if isinstance(declared, PackageGroup):
            yield from declared.includes
            return
        if not isinstance(declared, Rule):
            yield from (declared.rule,) if isinstance(declared, OutputFile) else ()
            yield from package_groups(declared.visibility)
            return
        yield from self._named_in_attributes(declared)
        implicit, _, groups = self.following
        if groups and (implicit or "visibility" in declared.values):
            yield from package_groups(declared.visibility)
        if implicit:
            yield from (required.toolchain_type for required in declared.kind.toolchains)
            attributes = declared.kind.dependencies.items()
            yield from self._named_by_aspects(
                a for name, a in attributes if a.aspects and self.value(declared, name)
            )

    def _named_by_aspects(self, attributes: Iterable[Attribute]) -> Iterator[Label]:
        aspects: list[Aspect] = [aspect for attribute in attributes for aspect in attribute.aspects]
        for aspect in aspects:
            aspects += (required for required in aspect.requires if required not in aspects)
            for attribute in aspect.dependencies.values():
                if self.following.tools or attribute.cfg != "exec":
                    yield from attribute.labels(attribute.default)

    def _suite_members(self, suite: Rule) -> list[Label]:
        if members := suite.value("tests"):
            return list(members)
        tags = suite.value("tags")
        package = self.package(suite.label)
        tests = (package.targets[label.name] for label in implicit_tests(package))
        return [test.label for test in tests if isinstance(test, Rule) and matches_tags(test, tags)]

    def _existing(self, user: Label, labels: Iterable[Label]) -> list[Label]:
        found = []
        for label in dict.fromkeys(labels):
            try:
                self.declaration(label)
                found.append(label)
            except UserError as error:
                rule = self.declaration(user)
                place = rule.location if isinstance(rule, Rule) else self.location(user)
                self.fail(error.within(str(user), place))
        return found


def _takes_package_metadata(rule: Rule) -> bool:
    """A licence is not its own."""
    is_metadata = rule.kind.defined_in and rule.kind.defined_in.repo_name == "rules_license"
    return not (is_metadata or "applicable_licenses" in rule.values or "package_metadata" in rule.values)


def package_groups(visibility: Iterable[Label]) -> list[Label]:
    words = ("__pkg__", "__subpackages__")
    return [label for label in visibility if label.package != "visibility" and label.name not in words]
