"""The functions with which a .bzl file defines rules, aspects, transitions and attributes."""

import functools
from typing import Any

from pybuild.api.attribute import LABEL_TYPES, OUTPUT_TYPES, TYPES, Attribute
from pybuild.api.inheritance import extending, with_subrules
from pybuild.api.label import Label, LabelParser
from pybuild.api.macro import Macro, define_macro
from pybuild.api.providers import AnyProvider, provider_choices
from pybuild.api.rule import (
    COMMON_ATTRIBUTES,
    EXECUTABLE_ATTRIBUTES,
    TEST_ATTRIBUTES,
    Aspect,
    ExecGroup,
    Initializer,
    RuleKind,
    ToolchainRequirement,
)
from pybuild.api.subrule import Subrule
from pybuild.api.transition import BuildSetting, Transition
from pybuild.errors import UserError
from pybuild.starlark.host import Builtin, Function, Namespace
from pybuild.starlark.signatures import call_checked

Toolchains = list[str | Label | ToolchainRequirement] | None
Providers = list[AnyProvider] | list[list[AnyProvider]] | None
# Every rule has these, and may still declare them.
_REDEFINABLE = ("aspect_hints", "licenses", "metric_directions", "metric_limits", "output_licenses")


def refuse_unsupported(function: str, **parameters: Any) -> None:
    for name, value in parameters.items():
        if value:
            raise UserError(f"pybuild does not support '{name}' of {function}()")


class Definitions:
    """Each .bzl file has its own, since the labels given to these are relative to it."""

    def __init__(self, file: Label, parser: LabelParser) -> None:
        self._file = file
        self._parser = parser

    def attr_module(self) -> Namespace:
        makers = {name: Builtin(name, functools.partial(self._attribute, name)) for name in TYPES}
        return Namespace("attr", license=makers["string_list"], **makers)

    def _attribute(self, type: str, /, *args: Any, **kwargs: Any) -> Attribute:
        if args:
            # The list and dict types take these two by position.
            kwargs |= zip(
                ("mandatory", "allow_empty") if "list" in type else ("allow_empty",), args, strict=False
            )
        configurable = kwargs.pop("configurable", True)
        maker = self._label_attribute if type in LABEL_TYPES else self._plain_attribute
        attribute: Attribute = call_checked(f"attr.{type}", maker, [type], kwargs)
        attribute.configurable = attribute.configurable and bool(configurable)
        return attribute

    def _plain_attribute(
        self,
        type: str,
        *,
        default: Any = None,
        doc: str | None = None,
        mandatory: bool = False,
        allow_empty: bool = True,
        values: list[str | int] | None = None,
    ) -> Attribute:
        if default is not None and type in OUTPUT_TYPES:
            raise UserError("an output attribute cannot have a default")
        if default is not None and not isinstance(default, Function):
            default = TYPES[type][0](default, self._parser)
        return Attribute(type, default, doc or "", mandatory, allow_empty, tuple(values or ()))

    def _label_attribute(
        self,
        type: str,
        *,
        default: Any = None,
        doc: str | None = None,
        mandatory: bool = False,
        allow_empty: bool = True,
        executable: bool = False,
        allow_files: bool | list[str] | None = None,
        allow_single_file: bool | list[str] | None = None,
        allow_rules: list[str] | None = None,
        providers: Providers = None,
        cfg: str | Transition | None = None,
        aspects: list[Aspect] | None = None,
        flags: list[str] | None = None,
    ) -> Attribute:
        if allow_files is not None and allow_single_file is not None:
            raise UserError("an attribute takes allow_files or allow_single_file, not both")
        if executable and cfg is None:
            raise UserError("an executable attribute needs cfg", hint='a tool of the build has cfg = "exec"')
        if isinstance(cfg, str) and cfg not in ("exec", "target", "host"):
            raise UserError(f'cfg must be "exec", "target" or a transition, not "{cfg}"')
        attribute = self._plain_attribute(
            type, default=default, doc=doc, mandatory=mandatory, allow_empty=allow_empty
        )
        files = allow_files or allow_single_file or False
        attribute.allow_files = files if isinstance(files, bool) else tuple(files)
        attribute.single_file = bool(allow_single_file)
        attribute.allow_rules = tuple(allow_rules or ())
        attribute.executable = executable
        attribute.providers = provider_choices(providers)
        attribute.cfg = "exec" if cfg == "host" else cfg or "target"
        attribute.aspects = tuple(aspects or ())
        return attribute

    def rule(
        self,
        implementation: Function,
        *,
        test: bool = False,
        attrs: dict[str, Attribute] | None = None,
        outputs: dict[str, str] | Function | None = None,
        executable: bool = False,
        output_to_genfiles: bool = False,
        fragments: list[str] | None = None,
        host_fragments: list[str] | None = None,
        _skylark_testable: bool = False,
        toolchains: Toolchains = None,
        incompatible_use_toolchain_transition: bool = False,
        doc: str | None = None,
        provides: list[AnyProvider] | None = None,
        exec_compatible_with: list[str | Label] | None = None,
        analysis_test: bool = False,
        build_setting: BuildSetting | None = None,
        cfg: Transition | None = None,
        exec_groups: dict[str, ExecGroup] | None = None,
        initializer: Function | None = None,
        parent: RuleKind | None = None,
        extendable: bool | str | Label | None = None,
        subrules: list[Subrule] | None = None,
    ) -> RuleKind:
        groups = [self.exec_group(toolchains=toolchains, exec_compatible_with=exec_compatible_with)]
        groups += (exec_groups or {}).values()
        public = {name: attribute for name, attribute in (attrs or {}).items() if name[:1] != "_"}
        test = test or analysis_test
        attributes = COMMON_ATTRIBUTES | (
            TEST_ATTRIBUTES if test else EXECUTABLE_ATTRIBUTES if executable else {}
        )
        if build_setting:
            attributes["build_setting_default"] = Attribute(
                build_setting.type, mandatory=True, configurable=False
            )
            attributes["help"] = Attribute("string", configurable=False)
        for name, attribute in (attrs or {}).items():
            if name in attributes and name not in _REDEFINABLE:
                raise UserError(f"every rule of this kind has the attribute '{name}' already")
            if name.startswith("_") and attribute.mandatory:
                raise UserError(f"the private attribute '{name}' cannot be mandatory")
            # Bazel demands this one beside a transition; it means nothing.
            if name != "_allowlist_function_transition":
                attributes[name] = attribute
        kind = RuleKind(
            implementation=implementation,
            attributes=attributes,
            defined_in=self._file,
            doc=doc or "",
            provides=tuple(provides or ()),
            toolchains=tuple(requirement for group in groups for requirement in group.toolchains),
            fragments=tuple(fragments or ()),
            exec_groups=exec_groups or {},
            exec_compatible_with=tuple(label for group in groups for label in group.exec_compatible_with),
            initializer=Initializer(initializer, public, self._parser) if initializer else None,
            test=test,
            executable=executable or test,
            analysis_test=analysis_test,
            outputs=outputs,
            cfg=cfg,
            build_setting=build_setting,
            extendable=extendable is not False,
            subrules=tuple(subrules or ()),
        )
        return with_subrules(extending(parent, kind, attrs or {}) if parent else kind)

    def subrule(
        self,
        implementation: Function,
        *,
        attrs: dict[str, Attribute] | None = None,
        toolchains: Toolchains = None,
        fragments: list[str] | None = None,
        subrules: list[Subrule] | None = None,
    ) -> Subrule:
        return Subrule(
            implementation=implementation,
            attributes=attrs or {},
            defined_in=self._file,
            toolchains=self._requirements(toolchains),
            fragments=tuple(fragments or ()),
            subrules=tuple(subrules or ()),
        )

    def macro(
        self,
        implementation: Function,
        *,
        attrs: dict[str, Attribute | None] | None = None,
        inherit_attrs: RuleKind | Macro | str | None = None,
        finalizer: bool = False,
        doc: str | None = None,
    ) -> Macro:
        return define_macro(self._file, implementation, attrs or {}, inherit_attrs, finalizer, doc or "")

    def analysis_test(
        self,
        name: str,
        implementation: Function,
        attrs: dict[str, Attribute] | None = None,
        fragments: list[str] | None = None,
        toolchains: Toolchains = None,
        attr_values: dict[str, Any] | None = None,
    ) -> RuleKind:
        """Defines a test rule and declares its one target."""
        kind = self.rule(
            implementation, attrs=attrs, fragments=fragments, toolchains=toolchains, analysis_test=True
        )
        kind.name = "analysis_test"
        kind.starlark_call(**{**(attr_values or {}), "name": name})
        return kind

    def exec_group(
        self, *, toolchains: Toolchains = None, exec_compatible_with: list[str | Label] | None = None
    ) -> ExecGroup:
        return ExecGroup(
            self._requirements(toolchains), tuple(map(self._parser.parse, exec_compatible_with or ()))
        )

    def aspect(
        self,
        implementation: Function,
        attr_aspects: list[str] | None = None,
        attrs: dict[str, Attribute] | None = None,
        required_providers: Providers = None,
        required_aspect_providers: Providers = None,
        provides: list[AnyProvider] | None = None,
        requires: list[Aspect] | None = None,
        fragments: list[str] | None = None,
        host_fragments: list[str] | None = None,
        toolchains: Toolchains = None,
        incompatible_use_toolchain_transition: bool = False,
        doc: str | None = None,
        apply_to_generating_rules: bool = False,
        exec_groups: dict[str, ExecGroup] | None = None,
        subrules: list[Subrule] | None = None,
    ) -> Aspect:
        groups = [self.exec_group(toolchains=toolchains), *(exec_groups or {}).values()]
        aspect = Aspect(
            implementation=implementation,
            attributes=attrs or {},
            defined_in=self._file,
            doc=doc or "",
            provides=tuple(provides or ()),
            toolchains=tuple(requirement for group in groups for requirement in group.toolchains),
            fragments=tuple(fragments or ()),
            exec_groups=exec_groups or {},
            attr_aspects=tuple(attr_aspects or ()),
            required_providers=provider_choices(required_providers),
            required_aspect_providers=provider_choices(required_aspect_providers),
            requires=tuple(requires or ()),
            apply_to_generating_rules=apply_to_generating_rules,
            subrules=tuple(subrules or ()),
        )
        return with_subrules(aspect)

    def transition(self, implementation: Function, inputs: list[str], outputs: list[str]) -> Transition:
        return Transition(self._parser, implementation, list(inputs), list(outputs))

    def analysis_test_transition(self, settings: dict[str, Any]) -> Transition:
        return Transition(self._parser, None, [], list(settings), settings)

    def toolchain_type(self, name: str | Label, *, mandatory: bool = True) -> ToolchainRequirement:
        return ToolchainRequirement(self._parser.parse(name), mandatory)

    def label(self, input: str | Label) -> Label:
        return self._parser.parse(input)

    def _requirements(self, toolchains: Toolchains) -> tuple[ToolchainRequirement, ...]:
        return tuple(
            entry if isinstance(entry, ToolchainRequirement) else self.toolchain_type(entry)
            for entry in toolchains or ()
        )
