"""Finds the workspace's kinds and tags, and turns any spelling of a typed target into one canonical form."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pybuild.api.label import Label, LabelParser
from pybuild.api.rule import Rule
from pybuild.engine.memo import Cycle
from pybuild.errors import Location, UserError
from pybuild.loading.loader import Loader
from pybuild.loading.patterns import Patterns, parse_pattern
from pybuild.targets.conditions import check_condition
from pybuild.targets.kinds import check_defaults, read_kind
from pybuild.targets.model import LLVM_TRIPLE, Kind, TypedTarget
from pybuild.targets.processors import Backend, ask_llvm, check_processor
from pybuild.targets.reader import Reader, inside
from pybuild.workspace import cache_dir

LABEL_STARTS = (":", "//", "@")
_BUILT_IN = "@pybuild//rules/target:all"
_RULES = Label("pybuild", "rules/target", "rules.bzl")


class Registry(NamedTuple):
    kinds: dict[str, Kind]
    tags: dict[str, Label]


class TypedTargets:
    """The methods without an underscore are computations of the engine.

    They load declarations and analyze nothing, so a configuration never depends on another.
    """

    def __init__(self, loader: Loader, patterns: Patterns) -> None:
        self._loader = loader
        self._engine = loader.engine
        self._patterns = patterns

    def canonical(self, spec: str) -> str:
        """The target as a configuration holds it."""
        try:
            return self.resolve(spec).canonical()
        except UserError as error:
            if error.location:
                raise
            message = f"in the target {spec.removeprefix('@@')!r}: {error.message}"
            raise UserError(message, hint=error.hint, exit_code=error.exit_code) from None

    def resolve(self, spec: str, folder: str = "") -> TypedTarget:
        """A relative label starts from `folder`."""
        return self._reader(self._loader.repositories.parser("", folder)).target(spec)

    def condition(self, path: str, wanted: str) -> None:
        """Fails if no target could match `"target.<path>": wanted` in a `config_setting`."""
        check_condition(Reader(self._engine.get(self.registry).kinds), path, wanted)

    def registry(self) -> Registry:
        """The built-in kinds, and what the patterns of `register_targets` declare."""
        registry = Registry({}, {})
        owners: dict[str, Rule] = {}
        for rule in self._registered():
            is_kind = rule.kind.name == "target_kind"
            name = rule.label.name if is_kind else rule.value("tag")
            if name and owners.setdefault(name, rule) is not rule:
                raise UserError(
                    f"{rule.label} and {owners[name].label} are both called '{name}'", rule.location
                )
            if is_kind:
                registry.kinds[name] = _kind(rule)
            elif name:
                registry.tags[name] = rule.label
        return registry

    def declared(self, label: Label) -> TypedTarget:
        """What a `target` declares. A `target_kind` stands for itself with all its defaults."""
        rule = self._engine.get(self._loader.declaration, label)
        if isinstance(rule, Rule) and rule.kind.name == "alias" and isinstance(rule.value("actual"), Label):
            with _declaring(rule):
                return self._follow(rule.value("actual"))
        if not (isinstance(rule, Rule) and rule.kind.defined_in is _RULES):
            raise UserError(f"{label} is not a typed target", hint="declare one with target(...)")
        reader = self._reader(self._loader.repositories.parser(label.repo_name, label.package))
        with _declaring(rule):
            if rule.kind.name == "target_kind":
                kind = _kind(rule)
                check_defaults(kind, reader)
                return reader.of_kind(kind, {})
            spec = json.loads(rule.value("spec"))
            named = reader.declared(spec) if isinstance(spec, str) else None
            target = named or reader.target(spec)
            if not named and target.tag not in ("", rule.value("tag")):
                raise UserError(f"write the tag {target.tag!r} as the attribute 'tag', and only there")
            if rule.value("host"):
                target = reader.with_host(target, json.loads(rule.value("host")))
            return replace(target, tag=rule.value("tag"))

    def backend(self, triple: str) -> Backend:
        llvm = self._loader.repositories.get("llvm").installation
        if llvm is None:
            raise UserError("@llvm is not a toolchain, so it cannot be asked for its processors")
        return ask_llvm(llvm, triple, cache_dir())

    def _registered(self) -> Iterator[Rule]:
        repositories = self._loader.repositories
        patterns = tuple(
            parse_pattern(text, repositories.parser("", ""))
            for text in [_BUILT_IN, *repositories.modules().targets()]
        )
        matches = self._engine.get(self._patterns.expand, patterns, True)
        for error in matches.errors:
            if error.location:
                raise error
            raise UserError(f"in register_targets: {error.message}", Location("MODULE.bazel"), error.hint)
        for label in matches.labels:
            rule = self._engine.get(self._loader.declaration, label)
            if isinstance(rule, Rule) and rule.kind.defined_in is _RULES:
                yield rule

    def _follow(self, label: Label) -> TypedTarget:
        try:
            target: TypedTarget = self._engine.get(self.declared, label)
        except Cycle as cycle:
            labels = " -> ".join(str(key[1]) for key in cycle.keys)
            raise UserError(f"these targets are defined by each other: {labels}") from None
        return target

    def _reader(self, parser: LabelParser) -> Reader:
        registry: Registry = self._engine.get(self.registry)

        def declared(text: str) -> TypedTarget | None:
            label = parser.parse(text) if text.startswith(LABEL_STARTS) else registry.tags.get(text)
            return self._follow(label) if label else None

        return Reader(registry.kinds, registry.tags, declared, self._check_with_toolchain)

    def _check_with_toolchain(self, target: TypedTarget) -> None:
        """LLVM is fetched only for a target that says more than its kind does."""
        options, kind = target.options, target.kind
        if LLVM_TRIPLE not in kind.attrs:
            return
        triple = options.get("mtriple") or kind.attrs[LLVM_TRIPLE]
        if triple != kind.attrs[LLVM_TRIPLE] or options.keys() & {"mcpu", "arch", "mattr"}:
            with inside(".mtriple") if "mtriple" in options else contextlib.nullcontext():
                backend = self._engine.get(self.backend, triple)
            check_processor(target, backend, triple)


def _kind(rule: Rule) -> Kind:
    options, attrs = json.loads(rule.value("options")), json.loads(rule.value("attrs"))
    with _declaring(rule):
        return read_kind(rule.label.name, options, rule.value("default_keys"), attrs, rule.value("doc"))


@contextlib.contextmanager
def _declaring(rule: Rule) -> Iterator[None]:
    """Places any mistake at the rule's line."""
    try:
        yield
    except UserError as error:
        if error.location:
            raise
        raise UserError(f"in {rule}: {error.message}", rule.location, error.hint, error.exit_code) from None
