"""A package, and the functions with which a BUILD file fills it."""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pybuild.api.attribute import LABEL_TYPES, OUTPUT_TYPES, Attribute, in_attribute
from pybuild.api.label import Label, LabelParser
from pybuild.api.rule import (
    MACRO_ONLY,
    Declaration,
    MacroCall,
    OutputFile,
    PackageGroup,
    Rule,
    RuleKind,
    SourceFile,
)
from pybuild.api.select import Select
from pybuild.errors import Location, UserError, did_you_mean
from pybuild.loading.existing_rules import ExistingRules, as_dict
from pybuild.loading.macros import MacroStack
from pybuild.starlark.host import Call, Function
from pybuild.starlark.signatures import call_checked

PUBLIC = (Label("", "visibility", "public"),)
PRIVATE = (Label("", "visibility", "private"),)
_ENVIRONMENT_ATTRIBUTES = ("compatible_with", "restricted_to")
Labels = list[str | Label] | None
# The methods of PackageBuilder that BUILD files call, and macros through `native`.
PACKAGE_FUNCTIONS = (
    "existing_rule", "existing_rules", "exports_files", "glob", "licenses", "package", "package_group",
    "package_name", "package_relative_label", "repo_name", "repository_name", "subpackages",
)  # fmt: skip

# Takes the patterns to include and to exclude, the kinds of entry, and whether none will do.
Find = Callable[[list[str], list[str], set[str], bool | None], list[str]]


@dataclass(eq=False)
class Package:
    build_file: str
    targets: dict[str, Declaration]
    # What `package()` gives every rule, and what a rule said itself instead, by its name and the attribute.
    defaults: dict[str, Any]
    own_values: dict[tuple[str, str], Any]
    group_locations: dict[str, Location]
    # The licences of its rules, unparsed, since only a query follows them.
    metadata: tuple[LabelParser, list[str | Label]]

    def written(self, rule: Rule) -> dict[str, Any]:
        """The attributes that the call of the rule set."""
        values = dict(rule.values)
        for name, default in self.defaults.items():
            if (rule.label.name, name) in self.own_values:
                values[name] = self.own_values[rule.label.name, name]
            elif values.get(name) == default:
                del values[name]
        return values

    @functools.cached_property
    def mentions(self) -> dict[Label, tuple[Rule, str]]:
        """For each label that its rules depend on, the first of them, and its attribute."""
        return {
            label: (rule, name)
            for rule in reversed(self.targets.values())
            if isinstance(rule, Rule)
            for name, value in rule.values.items()
            if name in rule.kind.dependencies
            for label in rule.kind.attributes[name].labels(value)
        }


class PackageBuilder:
    def __init__(self, parser: LabelParser, find: Find, caller: Callable[[], Location]) -> None:
        self.parser = parser
        self._find = find
        self._caller = caller
        self._targets: dict[str, Declaration] = {}
        self._macros = MacroStack()
        # The rules that `existing_rules` shows, which are all but those of finalizers.
        self._rules: list[Rule] = []
        self._positions: dict[str, int] = {}
        self._default_visibility: tuple[Label, ...] = PRIVATE
        self._defaults: dict[str, Any] = {}
        self._own_values: dict[tuple[str, str], Any] = {}
        self._group_locations: dict[str, Location] = {}
        self._metadata: tuple[LabelParser, list[str | Label]] = (parser, [])
        self._has_called_package = False

    def start_from(self, defaults: dict[str, Any]) -> None:
        """Takes the arguments of `repo` in REPO.bazel, which those of `package` then refine."""
        if defaults:
            # Its labels are relative to the top of the repository.
            own, self.parser = self.parser, self.parser._replace(package="")
            call_checked("repo", self.package, [], defaults)
            self.parser, self._has_called_package = own, False

    def glob(
        self,
        include: list[str] | None = None,
        exclude: list[str] | None = None,
        exclude_directories: int = 1,
        allow_empty: bool | None = None,
    ) -> list[str]:
        self._macros.refuse_inside("glob")
        kinds = {"file"} if exclude_directories else {"file", "folder"}
        found = self._find(include or [], exclude or [], kinds, allow_empty)
        for path in found:
            self._label(path)
        # Without the colon, such a name would be read as a repository's.
        return [":" + path if path.startswith("@") else path for path in found]

    def subpackages(
        self, *, include: list[str], exclude: list[str] | None = None, allow_empty: bool = False
    ) -> list[str]:
        self._macros.refuse_inside("subpackages")
        return self._find(include, exclude or [], {"package"}, allow_empty)

    def package(
        self,
        *,
        default_visibility: Labels = None,
        default_testonly: int | None = None,
        default_deprecation: str | None = None,
        features: list[str] | None = None,
        default_applicable_licenses: Labels = None,
        default_package_metadata: Labels = None,
        licenses: list[str] | None = None,
    ) -> None:
        self._macros.refuse_inside("package")
        if self._has_called_package:
            raise UserError("package() can be called only once in a BUILD file")
        self._has_called_package = True
        self._default_visibility = self._visibility(default_visibility, self._default_visibility)
        if metadata := default_package_metadata or default_applicable_licenses:
            self._metadata = (self.parser, metadata)
        given = {
            "testonly": None if default_testonly is None else bool(default_testonly),
            "deprecation": default_deprecation,
            "features": _refined(self._defaults.get("features", []), features or []),
        }
        defaults = self._defaults | {name: value for name, value in given.items() if value is not None}
        self._defaults = {name: value for name, value in defaults.items() if value}

    def licenses(self, license_strings: list[str]) -> None:
        """Licences do not change what is built."""

    def exports_files(
        self, srcs: list[str], visibility: Labels = None, licenses: list[str] | None = None
    ) -> None:
        for name in srcs:
            file = SourceFile(self.parser.parse(name), self._visibility(visibility, PUBLIC))
            if self._targets.get(file.label.name) != file:
                self._add(file)

    def package_group(self, *, name: str, packages: list[str] | None = None, includes: Labels = None) -> None:
        specifications = tuple(map(self._package_specification, packages or ()))
        self._add(PackageGroup(self._label(name), specifications, self._visibility(includes, ()), PUBLIC))
        self._group_locations[name] = self._location()

    def package_name(self) -> str:
        return self.parser.package

    def repo_name(self) -> str:
        return self.parser.repo_name

    def repository_name(self) -> str:
        return "@" + self.parser.repo_name

    def package_relative_label(self, input: str | Label) -> Label:
        return self.parser.parse(input)

    def existing_rule(self, name: str) -> dict[str, Any] | None:
        self._refuse_inside_plain_macro("existing_rule")
        return as_dict(self._rules[self._positions[name]]) if name in self._positions else None

    def existing_rules(self) -> ExistingRules | dict[str, Any]:
        self._refuse_inside_plain_macro("existing_rules")
        # A host object is always true.
        return ExistingRules(self._rules, self._positions) if self._rules else {}

    def _refuse_inside_plain_macro(self, function: str) -> None:
        if self.macro and not self.macro.is_finalizer:
            self._macros.refuse_inside(function)

    @property
    def macro(self) -> MacroCall | None:
        return self._macros.current

    def enter_macro(self, macro: MacroCall, call: Call) -> Call | None:
        self._label(macro.name)
        return self._macros.enter(macro, call, self._location())

    def leave_macro(self) -> None:
        self._macros.leave()

    def visibility_here(self, given: list[Label] | None) -> tuple[Label, ...]:
        """What is given or usual, and the place of the declaration: the package, or that of the macro."""
        labels = given if given is not None else () if self.macro else self._default_visibility
        if PUBLIC[0] in labels:
            return PUBLIC
        here = self.macro.home.same_package_label("__pkg__") if self.macro else self._label("__pkg__")
        return tuple(dict.fromkeys(label for label in (*labels, here) if label is not PRIVATE[0]))

    def _location(self) -> Location:
        return self._macros.finalizer_location or self._caller()

    def declare(self, kind: RuleKind, given: dict[str, Any]) -> None:
        name = given.get("name")
        if not isinstance(name, str):
            raise UserError(f"{kind.name}() needs the attribute 'name', a string")
        label = self._label(name)
        values: dict[str, Any] = {}
        outputs: dict[str, Label | list[Label]] = {}
        for key, value in given.items():
            attribute = kind.attributes.get(key)
            if attribute is None or key[0] == "_":
                public = [known for known in kind.attributes if known[0] != "_"]
                raise UserError(f"{kind.name} has no attribute '{key}'", hint=did_you_mean(key, public))
            if key in _ENVIRONMENT_ATTRIBUTES and value:
                raise UserError(f"pybuild does not support '{key}'", hint="use target_compatible_with")
            if value is not None:
                values[key] = self._read(attribute, value, key, f"{kind.name} {label}")
                if attribute.type in OUTPUT_TYPES:
                    outputs[key] = values[key]
        for key in kind.mandatory:
            if key not in values:
                raise UserError(f"{kind.name} {label} needs the attribute '{key}'")
        for key, default in self._defaults.items():
            if key in values:
                self._own_values[name, key] = values[key]
            values[key] = (
                _refined(default, values.get(key, [])) if key == "features" else values.get(key, default)
            )
        # A condition is public unless it says otherwise.
        visibility = values.get(
            "visibility", PUBLIC if kind.name == "config_setting" else self._default_visibility
        )
        if self.macro and (kind.name != "config_setting" or "visibility" in values):
            visibility = (MACRO_ONLY, *self.visibility_here(values.get("visibility")))
        rule = Rule(label, kind, values, tuple(visibility), outputs, self._location(), self.macro)
        self._add(rule)
        if not self._macros.finalizer_location:
            self._positions[name] = len(self._rules)
            self._rules.append(rule)
        self._add_outputs(rule, list(outputs.values()))
        if isinstance(kind.outputs, dict):
            self._add_implicit_outputs(rule, kind.outputs)

    def _read(self, attribute: Attribute, value: Any, name: str, owner: str) -> Any:
        try:
            value = attribute.read(value, self.parser)
            if not isinstance(value, Select):
                attribute.check(value)
        except UserError as error:
            raise in_attribute(error, name, owner) from None
        return value

    def _add_implicit_outputs(self, rule: Rule, templates: dict[str, str]) -> None:
        def fill(match: re.Match[str]) -> str:
            name = rule.label.name
            value = {"dirname": os.path.dirname(name), "basename": os.path.basename(name)}.get(match[1])
            value = rule.value(match[1]) if value is None else value
            if isinstance(value, list) and len(value) == 1:
                (value,) = value
            if not isinstance(value, (str, Label)):
                raise UserError(f"{match[0]} in the outputs of {rule} must name one string or label")
            return value if isinstance(value, str) else os.path.splitext(value.name)[0]

        labels = {
            key: self._label(re.sub(r"%\{(\w+)\}", fill, template)) for key, template in templates.items()
        }
        rule.outputs |= labels
        self._add_outputs(rule, list(labels.values()))

    def _add_outputs(self, rule: Rule, outputs: list[Label | list[Label]]) -> None:
        for entry in outputs:
            for label in entry if isinstance(entry, list) else (entry,):
                # An output named as its rule is reached through the rule.
                if label is not rule.label:
                    self._add(OutputFile(label, rule.label, rule.visibility))

    def run_finalizers(self, call: Callable[..., Any]) -> None:
        self._macros.run_finalizers(call)

    def finish(self, build_file: str, call: Callable[..., Any]) -> Package:
        """`call` runs Starlark functions, which cannot be done while the BUILD file runs."""
        rules = [target for target in self._targets.values() if isinstance(target, Rule)]
        mentioned = [self._label(os.path.basename(build_file))]
        for rule in rules:
            if isinstance(rule.kind.outputs, Function):
                arguments = [rule.value(name) for name in rule.kind.outputs.parameters or ()]
                self._add_implicit_outputs(rule, call(rule.kind.outputs, *arguments))
            for name, value in rule.values.items():
                attribute = rule.kind.attributes[name]
                if attribute.depends or (attribute.type in LABEL_TYPES and name == "build_setting_default"):
                    mentioned += attribute.labels(value)
        for kind in {rule.kind for rule in rules}:
            for attribute in kind.dependencies.values():
                mentioned += attribute.labels(attribute.default)
        for label in mentioned:
            if label.name not in self._targets and (label.repo_name, label.package) == self.parser[:2]:
                self._targets[label.name] = SourceFile(label, self._default_visibility)
        return Package(
            build_file, self._targets, self._defaults, self._own_values, self._group_locations, self._metadata
        )

    def _label(self, name: str) -> Label:
        return Label(self.parser.repo_name, self.parser.package, name)

    def _visibility(self, labels: Labels, default: tuple[Label, ...]) -> tuple[Label, ...]:
        return default if labels is None else tuple(map(self.parser.parse, labels))

    def _package_specification(self, text: str) -> str:
        """The same with its repository's own name, as `[-]@repo//package[/...]`."""
        if text in ("public", "private"):
            return text
        match = re.fullmatch(r"(-?)(@[^/]*)?(//[^:]*)", text)
        if not match:
            raise UserError(f"invalid package specification {text!r}", hint="write '//a/b' or '//a/...'")
        return f"{match[1]}@{self.parser.parse((match[2] or '') + '//:x').repo_name}{match[3]}"

    def _add(self, target: Declaration) -> None:
        name = target.label.name
        if earlier := self._targets.get(name):
            if isinstance(earlier, Rule):
                what = f"the {earlier.kind.name} at line {earlier.location.line}"
            else:
                what = (
                    f"an output of {earlier.rule}"
                    if isinstance(earlier, OutputFile)
                    else "an earlier declaration"
                )
            raise UserError(f"the name '{name}' is already taken by {what}")
        self._targets[name] = target


def _refined(features: list[str], finer: list[str] | Select) -> list[str] | Select:
    """A finer `x` takes back a `-x`."""
    if isinstance(finer, Select):
        return Select((features, *finer.parts))
    return [*(name for name in features if not (name[:1] == "-" and name[1:] in finer)), *finer]
