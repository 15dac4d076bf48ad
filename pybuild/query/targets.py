"""The graph of targets as BUILD files declare them, loaded as far as a question needs."""

from collections.abc import Iterable, Iterator
from typing import Any

from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.checks import is_visible
from pybuild.analysis.core_rules import matches_tags
from pybuild.analysis.suites import is_suite
from pybuild.api.attribute import LABEL_TYPES
from pybuild.api.label import Label, join
from pybuild.api.rule import Declaration, OutputFile, PackageGroup, Rule, SourceFile
from pybuild.api.select import Select
from pybuild.errors import Location, UserError
from pybuild.loading.package import Package
from pybuild.loading.patterns import parse_pattern
from pybuild.starlark.host import Function
from pybuild.starlark.source import Source

# Analysis follows the labels of these attributes by itself, so they are not marked as dependencies.
_FOLLOWED = ("target_compatible_with", "exec_compatible_with", "build_setting_default", "toolchain")


class TargetGraph:
    """A target depends on every branch of its selects."""

    def __init__(
        self, analyzer: Analyzer, folder: str, implicit_deps: bool = True, keep_going: bool = False
    ) -> None:
        self._analyzer = analyzer
        self._loader = analyzer.loader
        self._get = analyzer.engine.get
        self._folder = folder
        self._implicit = implicit_deps
        self._keep_going = keep_going
        self._declarations: dict[Label, Declaration] = {}
        self._edges: dict[Label, list[Label]] = {}
        self._loads: dict[Label, list[Label]] = {}
        # What `keep_going` has passed over, by its text.
        self.errors: dict[str, UserError] = {}

    def matching(self, text: str) -> set[Label]:
        pattern = parse_pattern(text, self._loader.repositories.parser("", self._folder))
        if pattern.negative:
            raise UserError(f"a pattern in a query cannot be negative: {text}", hint="use 'except'")
        matches = self._get(self._analyzer.patterns.expand, (pattern,), True)
        for error in matches.errors:
            self._fail(error)
        return set(matches.labels)

    def declaration(self, label: Label) -> Declaration:
        if label not in self._declarations:
            self._declarations[label] = self._get(self._loader.declaration, label)
        return self._declarations[label]

    def package(self, label: Label) -> Package:
        package: Package = self._get(self._loader.package, label.repo_name, label.package)
        return package

    def kind(self, label: Label) -> str:
        declared = self.declaration(label)
        if isinstance(declared, Rule):
            return f"{declared.kind.name} rule"
        names = {SourceFile: "source file", OutputFile: "generated file", PackageGroup: "package group"}
        return names[type(declared)]

    def location(self, label: Label) -> Location:
        match declared := self.declaration(label):
            case Rule():
                return declared.location
            case OutputFile():
                return self.location(declared.rule)
            case PackageGroup():
                return Location(self.package(label).build_file, 1, 1)
        repository = self._loader.repositories.get(label.repo_name)
        return Location(repository.path(join(label.package, label.name)), 1, 1)

    def dependencies(self, label: Label) -> list[Label]:
        if self._analyzer.engine.interrupted.is_set():
            raise KeyboardInterrupt
        if label not in self._edges:
            self._edges[label] = self._existing(label, self._named_by(self.declaration(label)))
        return self._edges[label]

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

    def labels(self, rule: Rule, name: str) -> list[Label]:
        attribute = rule.kind.attributes.get(name)
        if attribute is None or not attribute.type.startswith(("output", *LABEL_TYPES)):
            return []
        labels = attribute.labels(self.value(rule, name))
        return self._existing(rule.label, (label for label in labels if not _is_visibility_word(label)))

    def tests(self, label: Label) -> set[Label]:
        """The test itself, or those of a suite."""
        found: set[Label] = set()
        pending: list[tuple[Label, tuple[str, ...]]] = [(label, ())]
        seen = set(pending)
        for member, tags in pending:
            rule = self.declaration(member)
            inner = []
            if is_suite(rule):
                own = tuple(tag for tag in rule.value("tags") if tag != "manual")
                inner = [(test, own) for test in self._existing(member, self._suite_members(rule))]
            elif isinstance(rule, Rule) and rule.kind.name == "alias":
                inner = [(actual, tags) for actual in self.labels(rule, "actual")]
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
                found += [actual for actual in self.labels(declared, "actual") if actual not in found]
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
            repositories = self._loader.repositories
            if file.name.endswith(".bzl"):
                source = self._get(self._loader.module, file).source
            else:
                data = repositories.read(file.repo_name, join(file.package, file.name))
                source = Source(data or b"", self.package(file).build_file, declarative=True)
            parser = repositories.parser(file.repo_name, file.package)
            self._loads[file] = [parser.parse(load.module) for load in source.loads]
            for label in (file, *self._loads[file]):
                self._declarations.setdefault(label, SourceFile(label, ()))
        return self._loads[file]

    def _named_by(self, declared: Declaration) -> Iterator[Label]:
        if isinstance(declared, OutputFile):
            yield declared.rule
        elif isinstance(declared, PackageGroup):
            yield from declared.includes
        elif isinstance(declared, Rule):
            for name, attribute in declared.kind.attributes.items():
                if isinstance(written := declared.values.get(name), Select):
                    yield from written.conditions()
                followed = attribute.depends or (name in _FOLLOWED and attribute.type in LABEL_TYPES)
                if followed and (self._implicit or name in declared.values):
                    yield from attribute.labels(self.value(declared, name))
            if is_suite(declared):
                yield from self._suite_members(declared)
            if self._implicit:
                yield from (required.toolchain_type for required in declared.kind.toolchains)

    def _suite_members(self, suite: Rule) -> list[Label]:
        members: list[Label] = suite.value("tests")
        return members or [
            rule.label
            for rule in self.package(suite.label).targets.values()
            if isinstance(rule, Rule) and rule.kind.test and "manual" not in rule.value("tags")
        ]

    def _existing(self, user: Label, labels: Iterable[Label]) -> list[Label]:
        found = []
        for label in dict.fromkeys(labels):
            try:
                self.declaration(label)
                found.append(label)
            except UserError as error:
                self._fail(error.within(str(user), self.location(user)))
        return found

    def _fail(self, error: UserError) -> None:
        if not self._keep_going:
            raise error
        self.errors.setdefault(error.cause, error)


def _is_visibility_word(label: Label) -> bool:
    return label.package == "visibility" or label.name in ("__pkg__", "__subpackages__")
