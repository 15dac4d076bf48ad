"""`ctx`: what the implementation of a rule or an aspect is given."""

import functools
import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pybuild.api.action import TestAction
from pybuild.api.action_factory import ActionFactory
from pybuild.api.attribute_views import AttributeViews, View
from pybuild.api.configuration import Configuration
from pybuild.api.coverage import is_instrumented
from pybuild.api.depset import Depset, depset
from pybuild.api.expansion import Expansion
from pybuild.api.file import MAIN_RUNFILES, File, file_set, root
from pybuild.api.fragments import fragments_of
from pybuild.api.label import Label, LabelParser, join
from pybuild.api.providers import Info, TemplateVariableInfo
from pybuild.api.rule import Definition, Rule, RuleKind
from pybuild.api.runfiles import Runfiles, symlink_set
from pybuild.api.subrule import SUPER, Subrule, hidden_name
from pybuild.api.target import Dependencies, Target
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import HostObject, Namespace
from pybuild.starlark.values import FrozenDict, FrozenList, Prefetched

# The attributes whose targets `$(location)` finds without being told.
_LOCATABLE = ("srcs", "deps", "implementation_deps", "data", "tools")


class Surroundings(NamedTuple):
    """What a context can find out beyond the rule's own attributes."""

    canonical: Callable[[str, str], str]
    # The value of a build setting.
    setting_value: Callable[[Rule, Configuration], Any]
    has_constraint: Callable[[Configuration, Info], bool]
    test_runs: Callable[[Target], tuple[TestAction, ...]]
    # `info_file` and `version_file`.
    status_files: dict[str, File]
    read_source: Callable[[Label], bytes | None]
    read_output: Callable[[Label], str]
    # A file of the environment that has an interpreter's repository and packages, and warnings.
    environment_file: Callable[[str, tuple[str, ...], str], tuple[File, tuple[str, ...]]]


class Toolchains(HostObject):
    starlark_type = "ToolchainContext"

    def __init__(self, parser: LabelParser, resolved: dict[Label, Any]) -> None:
        self._parser = parser
        self._resolved = resolved

    def starlark_index(self, key: Any) -> Any:
        if not self.starlark_contains(key):
            hint = did_you_mean(str(key), map(str, self._resolved)) or "list it in the rule's 'toolchains'"
            raise UserError(f"this rule does not use the toolchain type {key}", hint=hint)
        return self._resolved[self._parser.parse(key)]

    def starlark_contains(self, key: Any) -> bool:
        return isinstance(key, (str, Label)) and self._parser.parse(key) in self._resolved


class _SubruleContext(Namespace):
    starlark_type = "subrule_ctx"
    transient = True


class Context(AttributeViews):
    starlark_type = "ctx"
    fields = (
        "actions", "attr", "bin_dir", "build_file_path", "configuration", "disabled_features", "exec_groups",
        "executable", "features", "file", "files", "fragments", "genfiles_dir", "label", "outputs",
        "split_attr", "toolchains", "workspace_name",
    )  # fmt: skip
    methods = (
        "coverage_instrumented", "expand_location", "expand_make_variables", "package_relative_label",
        "python_environment", "read_output", "resolve_command", "resolve_tools", "runfiles",
        "target_platform_has_constraint", "tokenize", "warn",
    )  # fmt: skip
    workspace_name = MAIN_RUNFILES

    def __init__(
        self,
        definition: Definition,
        rule: Rule,
        configuration: Configuration,
        values: dict[str, Any],
        dependencies: Dependencies,
        toolchains: dict[Label, Any],
        surroundings: Surroundings,
    ) -> None:
        self.label = rule.label
        self.configuration = configuration
        self.surroundings = surroundings
        self.actions = ActionFactory(rule.label, configuration, values, definition.exec_groups)
        super().__init__(definition, values, dependencies, self.actions.programs)
        self._rule = rule
        self._toolchains = toolchains
        self._parser = LabelParser(rule.label.repo_name, rule.label.package, surroundings.canonical)
        # Members that only some contexts have.
        self.extras: dict[str, Any] = {}
        self.implementations: list[Definition] = [definition]
        self.warnings: dict[str, Label] = {}
        self.predeclared: dict[Label, File] = {}
        self.default_executable: File | None = None
        if isinstance(definition, RuleKind):
            for labels in rule.outputs.values():
                for label in labels if isinstance(labels, list) else (labels,):
                    self.predeclared[label] = self.actions.declare_file(label.name)
            if definition.build_setting:
                self.extras["build_setting_value"] = surroundings.setting_value(rule, configuration)

    def starlark_getattr(self, name: str) -> Any:
        if name in self.extras:
            return self.extras[name]
        if name == "var":
            return self.var
        if name == "super":
            return SUPER
        if name in ("info_file", "version_file"):
            return self.surroundings.status_files[name]
        raise AttributeError(name)

    def starlark_dir(self) -> list[str]:
        return [*self.fields, *self.methods, *self.extras, "info_file", "super", "var", "version_file"]

    def close(self) -> None:
        super().close()
        for value in self.extras.values():
            if isinstance(value, AttributeViews):
                value.close()

    def prefetched(self) -> Prefetched:
        members = super().prefetched().members
        members |= {"actions": self.actions, "label": self.label}
        members |= dict.fromkeys(("bin_dir", "genfiles_dir"), self.bin_dir)
        if self.predeclared:
            members["outputs"] = Prefetched(
                self.outputs, {name: self._output(name) for name in self._rule.outputs}
            )
        for name, value in self.extras.items():
            members[name] = value.prefetched() if isinstance(value, HostObject) else value
        return Prefetched(self, members)

    def starlark_repr(self) -> str:
        return f"<rule context for {self.label}>"

    @property
    def bin_dir(self) -> Namespace:
        return root(self.configuration.bin_dir)

    genfiles_dir = bin_dir

    @property
    def build_file_path(self) -> str:
        return join(self.label.folder, os.path.basename(self._rule.location.file))

    @functools.cached_property
    def features(self) -> FrozenList:
        names = self._features()
        return FrozenList(sorted({name for name in names if name[:1] != "-" and f"-{name}" not in names}))

    @functools.cached_property
    def disabled_features(self) -> FrozenList:
        return FrozenList(sorted({name[1:] for name in self._features() if name[:1] == "-"}))

    def _features(self) -> list[str]:
        return [*self.configuration["features"], *self._values.get("features", ())]

    @functools.cached_property
    def fragments(self) -> Namespace:
        return fragments_of(self.configuration, "target" in self._definition.fragments)

    @property
    def toolchains(self) -> Toolchains:
        home = self.implementations[-1].defined_in or self.label
        return Toolchains(
            LabelParser(home.repo_name, home.package, self.surroundings.canonical), self._toolchains
        )

    @property
    def exec_groups(self) -> dict[str, Namespace]:
        return dict.fromkeys(
            self._definition.exec_groups, Namespace("exec_group", toolchains=self.toolchains)
        )

    @property
    def outputs(self) -> View:
        names = [
            *self._rule.outputs,
            *(n for n, a in self._attributes.items() if a.type.startswith("output")),
        ]
        if self._rule.kind.executable:
            names.append("executable")
        return View("ctx.outputs", names, self._output)

    def _output(self, name: str) -> File | list[File] | None:
        labels = self._rule.outputs.get(name, self._values.get(name))
        if labels is None and name == "executable":
            self.default_executable = self.actions.declare_file(self.label.name)
            return self.default_executable
        if isinstance(labels, list):
            return [self.predeclared[label] for label in labels]
        return self.predeclared[labels] if labels else None

    @functools.cached_property
    def var(self) -> FrozenDict:
        providers = (target.providers.get(TemplateVariableInfo) for target in self.targets("toolchains"))
        return make_variables(self.configuration, *filter(None, providers))

    def subrule_arguments(self, subrule: Subrule) -> tuple[Namespace, dict[str, Any]]:
        """A subrule's own `ctx`, and the values of its attributes."""
        assert subrule.defined_in
        parser = LabelParser(subrule.defined_in.repo_name, subrule.defined_in.package, self._parser.canonical)
        own = {
            needed.toolchain_type: self._toolchains[needed.toolchain_type] for needed in subrule.toolchains
        }
        members = {"actions": self.actions, "fragments": self.fragments, "label": self.label}
        values = {name: self._subrule_value(hidden_name(subrule, name)) for name in subrule.attributes}
        return _SubruleContext("subrule_ctx", toolchains=Toolchains(parser, own), **members), values

    def read_source(self, file: File) -> bytes | None:
        return self.surroundings.read_source(file.owner)

    def read_output(self, label: str | Label) -> str:
        return self.surroundings.read_output(self._parser.parse(label))

    def python_environment(self, interpreter: File, packages: list[str], path: str = "bin/python3") -> File:
        file, warnings = self.surroundings.environment_file(
            interpreter.owner.repo_name, tuple(packages), path
        )
        for warning in warnings:
            self.warn(warning)
        return file

    def _subrule_value(self, name: str) -> Any:
        attribute, value = self._attributes[name], self._value(name)
        if attribute.executable and value:
            return value.files_to_run
        return self._single_file(name) if attribute.single_file else value

    def package_relative_label(self, input: str | Label) -> Label:
        return self._parser.parse(input)

    def coverage_instrumented(self, target: Target | None = None) -> bool:
        if target is None:
            return is_instrumented(self._rule, self.configuration)
        return is_instrumented(target.rule, target.configuration)

    def target_platform_has_constraint(self, constraintValue: Info) -> bool:
        return self.surroundings.has_constraint(self.configuration, constraintValue)

    def warn(self, message: str) -> None:
        self.warnings[message] = self.label

    def tokenize(self, option: str) -> list[str]:
        try:
            return list(_words(option))
        except ValueError as error:
            raise UserError(f"cannot split {option!r} into words: {str(error).lower()}") from None

    def expand_location(
        self, input: str, targets: list[Target] | None = None, short_paths: bool = False
    ) -> str:
        return self.expansion(targets, short_paths).locations(input)

    def expand_make_variables(
        self, attribute_name: str, command: str, additional_substitutions: dict[str, str]
    ) -> str:
        try:
            return self.expansion().variables(command, self.var, additional_substitutions)
        except UserError as error:
            raise UserError(f"in attribute '{attribute_name}': {error.message}", hint=error.hint) from None

    def expansion(self, targets: list[Target] | None = None, short_paths: bool = False) -> Expansion:
        return Expansion(self._parser, _Locations(self, targets or []), short_paths)

    @functools.cached_property
    def named_dependencies(self) -> dict[Label, list[tuple[str, Target]]]:
        """For each label as it was written, the attributes that hold it, and what it leads to."""
        named: dict[Label, list[tuple[str, Target]]] = {}
        for name, entries in self._dependencies.items():
            for label, target, _ in entries:
                named.setdefault(label, []).append((name, target))
        return named

    def resolve_tools(self, *, tools: list[Target] | None = None) -> tuple[Depset, list[Any]]:
        programs = [file for tool in tools or () for file in tool.files_to_run.inputs()]
        return depset(programs, transitive=[tool.files for tool in tools or ()]), []

    def resolve_command(
        self,
        *,
        command: str = "",
        attribute: str | None = None,
        expand_locations: bool = False,
        make_variables: dict[str, str] | None = None,
        tools: list[Target] | None = None,
        label_dict: dict[Any, Any] | None = None,
        execution_requirements: dict[str, str] | None = None,
    ) -> tuple[list[File], list[str], list[Any]]:
        if expand_locations:
            command = self.expand_location(command, tools)
        if make_variables is not None:
            command = self.expand_make_variables(attribute or "command", command, make_variables)
        return self.resolve_tools(tools=tools)[0].to_list(), ["/bin/bash", "-c", command], []

    def runfiles(
        self,
        files: list[File] | None = None,
        transitive_files: Depset | None = None,
        collect_data: bool = False,
        collect_default: bool = False,
        symlinks: dict[str, File] | Depset | None = None,
        root_symlinks: dict[str, File] | Depset | None = None,
    ) -> Runfiles:
        own = depset(files, transitive=[file_set("transitive_files", transitive_files)])
        collected: list[Runfiles] = []
        if collect_data or collect_default:
            for target in (*self.targets("srcs"), *self.targets("deps")):
                collected.append(target.data_runfiles if collect_data else target.default_runfiles)
            for target in self.targets("data"):
                collected += (Runfiles(target.files), target.data_runfiles)
        links = symlink_set(symlinks, from_root=False), symlink_set(root_symlinks, from_root=True)
        return Runfiles(own, *links).merge_all(collected)


class _Locations(Mapping[Label, list[File]]):
    """The files that `$(location)` gives for each label. One is found without listing the others."""

    def __init__(self, ctx: Context, targets: list[Target]) -> None:
        self._ctx = ctx
        self._targets = targets

    @functools.cached_property
    def _given(self) -> dict[Label, Target]:
        return {target.label: target for target in self._targets}

    def __getitem__(self, label: Label) -> list[File]:
        if label in self._ctx.predeclared:
            return [self._ctx.predeclared[label]]
        for attribute, target in reversed(self._ctx.named_dependencies.get(label, ())):
            if attribute in _LOCATABLE or target.label in self._given:
                return _located_files(target)
        return _located_files(self._given[label])

    def __iter__(self) -> Iterator[Label]:
        labels = self._ctx.predeclared | self._ctx.named_dependencies | self._given
        return (label for label in labels if label in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@functools.lru_cache(maxsize=256)
def make_variables(configuration: Configuration, *providers: Info) -> FrozenDict:
    variables = {
        "BINDIR": configuration.bin_dir,
        "GENDIR": configuration.bin_dir,
        "COMPILATION_MODE": configuration["compilation_mode"],
        "TARGET_CPU": configuration.foreign_cpu or configuration["platform_cpu"],
    }
    for provider in reversed(providers):
        variables |= provider.members["variables"]
    return FrozenDict(variables | configuration.defines)


# shlex is slow, and many targets have the same flags.
_words = functools.lru_cache(maxsize=4096)(shlex.split)


def _located_files(target: Target) -> list[File]:
    files, program = target.files.to_list(), target.files_to_run.executable
    return [program] if program and len(files) != 1 else files
