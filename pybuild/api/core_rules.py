"""The rules that define the target graph itself. The core analyzes these; all others are Starlark."""

from typing import Any

from pybuild.api.attribute import Attribute
from pybuild.api.providers import (
    ConfigMatchingInfo,
    ConstraintSettingInfo,
    ConstraintValueInfo,
    PlatformInfo,
    ToolchainTypeInfo,
)
from pybuild.api.rule import COMMON_ATTRIBUTES, RuleKind
from pybuild.api.transition import BuildSetting


def _rule(name: str, doc: str, setting: BuildSetting | None = None, /, **attributes: Attribute) -> RuleKind:
    return RuleKind(
        name=name,
        doc=doc,
        implementation=None,
        attributes=COMMON_ATTRIBUTES | attributes,
        build_setting=setting,
    )


def _needing(type: str, provider: Any, doc: str, mandatory: bool = False) -> Attribute:
    return Attribute(type, doc=doc, mandatory=mandatory, providers=((provider,),))


def _label_setting(name: str, doc: str, flag: bool) -> RuleKind:
    default = Attribute("label", doc="The target when nothing else is set.", mandatory=True, depends=False)
    return _rule(name, doc, BuildSetting("label", flag), build_setting_default=default)


_RULES = (
    _rule(
        "alias",
        "Another name for a target.",
        actual=Attribute("label", doc="The target that this stands for.", mandatory=True, allow_files=True),
    ),
    _rule(
        "config_setting",
        "A condition for `select`. It matches when all that it lists holds.",
        values=Attribute(
            "string_dict",
            doc="Flags, such as `compilation_mode`, and parts of the typed target, such as `target.kind`.",
        ),
        define_values=Attribute("string_dict", doc="Values given with `--define`."),
        flag_values=Attribute("label_keyed_string_dict", doc="Build settings and their values."),
        constraint_values=_needing("label_list", ConstraintValueInfo, "What the target platform must have."),
        tags=Attribute("string_list", ["manual"], "Wildcards leave conditions out.", configurable=False),
    ),
    _rule(
        "constraint_setting",
        "One respect in which platforms differ.",
        default_constraint_value=Attribute(
            "label", doc="The value of a platform that has none.", depends=False
        ),
    ),
    _rule(
        "constraint_value",
        "One value of a constraint setting.",
        constraint_setting=_needing("label", ConstraintSettingInfo, "The setting.", mandatory=True),
    ),
    _rule(
        "platform",
        "A set of constraint values that describes where programs run.",
        constraint_values=_needing("label_list", ConstraintValueInfo, "At most one for each setting."),
        parents=_needing("label_list", PlatformInfo, "A platform whose values this one starts from."),
        flags=Attribute(
            "string_list", doc="Flags that hold wherever it is the platform.", configurable=False
        ),
    ),
    _rule("toolchain_type", "A role that several toolchains can fill."),
    _rule(
        "toolchain",
        "Offers a toolchain for a role. Register it in MODULE.bazel or with `--extra_toolchains`.",
        toolchain_type=_needing("label", ToolchainTypeInfo, "The role.", mandatory=True),
        toolchain=Attribute(
            "label", doc="The target that gives ToolchainInfo.", mandatory=True, depends=False
        ),
        target_settings=_needing("label_list", ConfigMatchingInfo, "Conditions that must all match."),
    ),
    _rule(
        "test_suite",
        "A set of tests. Its `tags` choose among them: `-tag` leaves out, any other tag is required.",
        tests=Attribute(
            "label_list", doc="Tests and suites; by default the package's tests.", configurable=False
        ),
        testonly=Attribute("bool", True, configurable=False),
    ),
    _label_setting("label_flag", "Stands for a target that the command line can choose.", flag=True),
    _label_setting("label_setting", "Stands for a target that a transition can choose.", flag=False),
)
CORE_RULES = {rule.name: rule for rule in _RULES}
