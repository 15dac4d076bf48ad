"""`ctx`: what the implementation of a rule or an aspect is given."""

import functools
import os
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from pybuild.api.action import TestAction
from pybuild.api.action_factory import ActionFactory
from pybuild.api.attribute_views import AttributeViews, View
from pybuild.api.configuration import Configuration
from pybuild.api.depset import Depset, depset
from pybuild.api.expansion import Expansion
from pybuild.api.file import MAIN_RUNFILES, File, file_set, root
from pybuild.api.label import Label, LabelParser, join
from pybuild.api.providers import Info, TemplateVariableInfo
from pybuild.api.rule import Definition, Rule, RuleKind
from pybuild.api.runfiles import Runfiles, symlink_set
from pybuild.api.target import Dependencies, Target
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import Builtin, HostObject, Namespace

# The attributes whose targets `$(location)` finds without being told.
_LOCATABLE = ("srcs", "deps", "implementation_deps", "data", "tools")


class Surroundings(NamedTuple):
    """What a context can find out beyond the rule's own attributes."""

    canonical: Callable[[str, str], str]
    # The value of a build setting.
    setting_value: Callable[[Rule, Configuration], Any]
    has_constraint: Callable[[Configuration, Info], bool]
    test_runs: Callable[[Target], tuple[TestAction, ...]]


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


class Context(AttributeViews):
    starlark_type = "ctx"
    fields = (
        "actions", "attr", "bin_dir", "build_file_path", "configuration", "disabled_features", "exec_groups",
        "executable", "features", "file", "files", "fragments", "genfiles_dir", "label", "outputs",
        "split_attr", "toolchains", "var", "workspace_name",
    )  # fmt: skip
    methods = (
        "coverage_instrumented", "expand_location", "expand_make_variables", "package_relative_label",
        "resolve_command", "resolve_tools", "runfiles", "target_platform_has_constraint", "tokenize",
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
        super().__init__(definition.name, definition.attributes, values, dependencies, self.actions.programs)
        self._definition = definition
        self._rule = rule
        self._toolchains = toolchains
        self._parser = LabelParser(rule.label.repo_name, rule.label.package, surroundings.canonical)
        # Members that only some contexts have.
        self.extras: dict[str, Any] = {}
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
        if name in ("info_file", "version_file"):
            raise UserError(f"pybuild does not support ctx.{name}")
        raise AttributeError(name)

    def starlark_dir(self) -> list[str]:
        return [*self.fields, *self.methods, *self.extras]

    def starlark_repr(self) -> str:
        return f"<rule context for {self.label}>"

    @property
    def bin_dir(self) -> Namespace:
        return root(self.configuration.bin_dir)

    genfiles_dir = bin_dir

    @property
    def build_file_path(self) -> str:
        return join(self.label.folder, os.path.basename(self._rule.location.file))

    @property
    def features(self) -> list[str]:
        return sorted({name for name in self._features() if name[:1] != "-"} - set(self.disabled_features))

    @property
    def disabled_features(self) -> list[str]:
        return sorted({name[1:] for name in self._features() if name[:1] == "-"})

    def _features(self) -> list[str]:
        return [*self.configuration["features"], *self._values.get("features", ())]

    @property
    def fragments(self) -> Namespace:
        return _fragments(self.configuration, "target" in self._definition.fragments)

    @property
    def toolchains(self) -> Toolchains:
        home = self._definition.defined_in or self.label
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

    @property
    def var(self) -> dict[str, str]:
        configuration = self.configuration
        variables = {
            "BINDIR": configuration.bin_dir,
            "GENDIR": configuration.bin_dir,
            "COMPILATION_MODE": configuration["compilation_mode"],
            "TARGET_CPU": configuration["cpu"],
            **configuration.defines,
        }
        for target in self.targets("toolchains"):
            variables |= target.info(TemplateVariableInfo)["variables"]
        return variables

    def package_relative_label(self, input: str | Label) -> Label:
        return self._parser.parse(input)

    def coverage_instrumented(self, target: Target | None = None) -> bool:
        return False

    def target_platform_has_constraint(self, constraintValue: Info) -> bool:
        return self.surroundings.has_constraint(self.configuration, constraintValue)

    def tokenize(self, option: str) -> list[str]:
        try:
            return shlex.split(option)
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
        @functools.cache
        def files() -> dict[Label, list[File]]:
            named = {target.label: target for target in targets or ()}
            for name, entries in self._dependencies.items():
                for label, target, _ in entries:
                    if name in _LOCATABLE or target.label in named:
                        named[label] = target
            outputs = {label: [file] for label, file in self.predeclared.items()}
            return {label: _located_files(target) for label, target in named.items()} | outputs

        return Expansion(self._parser, files, short_paths)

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
        return Runfiles(own, symlink_set(symlinks), symlink_set(root_symlinks)).merge_all(collected)


def _located_files(target: Target) -> list[File]:
    files, program = target.files.to_list(), target.files_to_run.executable
    return [program] if program and len(files) != 1 else files


@functools.cache
def _fragments(configuration: Configuration, with_target: bool) -> Namespace:
    flags = {f"{name}s": list(configuration[name]) for name in ("copt", "conlyopt", "cxxopt", "linkopt")}
    platforms = {
        "platform": LabelParser("", "").parse(configuration.platform),
        "host_platform": LabelParser("", "").parse(configuration["host_platform"]),
    }
    minimum = Builtin("minimum_os_version", lambda: configuration["minimum_os_version"] or None)
    cpp = Namespace("cpp", minimum_os_version=minimum, **flags)
    fragments = {"cpp": cpp, "platform": Namespace("platform", **platforms)}
    # A rule must ask for the typed target, so that one which does not can be shared between targets.
    if with_target:
        fragments["target"] = Namespace("target", json=configuration["target"])
    return Namespace("ctx.fragments", **fragments)
