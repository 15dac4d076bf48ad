"""Whether a `config_setting` matches, and which branch of a `select` is taken."""

import functools
import json
import operator
from typing import Any

from pybuild.analysis.settings import native_option, parse_value, setting_value
from pybuild.api.attribute import Attribute
from pybuild.api.configuration import VARIABLE_LISTS, Configuration, pairs
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import ConfigMatchingInfo, FeatureFlagInfo, Info
from pybuild.api.select import DEFAULT_CONDITION, Branches, Select
from pybuild.api.target import Target
from pybuild.errors import UserError

TARGET_PREFIX = "target."


def matching(matches: bool, requirements: frozenset[Any]) -> Info:
    """`requirements` lets one condition be seen to be a special case of another."""
    return Info(ConfigMatchingInfo, matches=matches, requirements=requirements)


def option_matches(configuration: Configuration, name: str, wanted: str, parser: LabelParser) -> bool:
    if name.startswith(TARGET_PREFIX):
        return _target_matches(configuration["target"], name.removeprefix(TARGET_PREFIX), wanted)
    default, value = native_option(name), configuration[name]
    if name in VARIABLE_LISTS:
        key, _, text = wanted.partition("=")
        return pairs(value).get(key) == text
    if name == "platforms":
        return parser.parse(wanted).starlark_str() == configuration.platform
    if isinstance(default, tuple):
        return wanted in value
    return bool(value == (parse_value("bool", wanted, parser) if isinstance(default, bool) else wanted))


def _target_matches(canonical: str, path: str, wanted: str) -> bool:
    value: Any = json.loads(canonical or "{}")
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    if isinstance(value, bool):
        return value == (wanted.lower() in ("true", "1"))
    return value is not None and wanted in map(str, value if isinstance(value, list) else [value])


def flag_matches(
    flag: Target, setting: Any, wanted: str, configuration: Configuration, parser: LabelParser
) -> bool:
    """`setting` is the flag's rule, if it is a build setting."""
    if setting is None:
        if FeatureFlagInfo not in flag.providers:
            raise UserError(f"{flag.label} is not a build setting, so it cannot be in 'flag_values'")
        return bool(flag.info(FeatureFlagInfo)["value"] == wanted)
    value = setting_value(setting, configuration)
    return (
        wanted in value
        if isinstance(value, list)
        else value == parse_value(setting.kind.build_setting.type, wanted, parser)
    )


def resolve(select: Select, attribute: Attribute, conditions: dict[Label, Target]) -> Any:
    chosen = [_choose(part, conditions) if isinstance(part, Branches) else part for part in select.parts]
    values = [value for value in chosen if value is not None]
    if not values:
        return attribute.default
    return functools.reduce(operator.or_ if isinstance(values[0], dict) else operator.add, values)


def _choose(branches: Branches, conditions: dict[Label, Target]) -> Any:
    matches: dict[Label, frozenset[Any]] = {}
    for label in branches.values:
        if label is not DEFAULT_CONDITION:
            condition = conditions[label].info(ConfigMatchingInfo)
            if not condition:
                raise UserError(f"{label} cannot be a condition: it is no config_setting or constraint_value")
            if condition["matches"]:
                matches[label] = condition["requirements"]
    best = [label for label, own in matches.items() if not any(own < other for other in matches.values())]
    if not best:
        if DEFAULT_CONDITION in branches.values:
            return branches.values[DEFAULT_CONDITION]
        checked = ", ".join(map(str, branches.values))
        hint = None if branches.no_match_error else 'add a "//conditions:default" branch'
        raise UserError(branches.no_match_error or f"no condition matches, of {checked}", hint=hint)
    if any(branches.values[label] != branches.values[best[0]] for label in best):
        raise UserError(
            f"several conditions match, with different values: {', '.join(map(str, best))}",
            hint="add a branch whose condition is a special case of each",
        )
    return branches.values[best[0]]
