"""The order in which Bazel prints a rule's attributes."""

from typing import Any

from pybuild.analysis.suites import is_suite
from pybuild.api.rule import Rule
from pybuild.api.select import Select
from pybuild.query.evaluation import possible_values
from pybuild.query.targets import GENERATOR_ATTRIBUTES

_COMMON = (
    "name", "visibility", "deprecation", "tags", *GENERATOR_ATTRIBUTES, "testonly", "features",
    "compatible_with", "restricted_to", "package_metadata", "aspect_hints", "licenses", "toolchains",
    "exec_properties", "exec_compatible_with", "target_compatible_with",
)  # fmt: skip
_OF_TESTS = ("size", "timeout", "flaky", "shard_count", "local", "args")
_OF_SETTINGS = ("build_setting_default", "help")
_UNORDERED = ("visibility", "tags", "features")


def in_order(rule: Rule, values: dict[str, Any]) -> dict[str, Any]:
    """Those that every rule has come first. Lists whose order means nothing are sorted."""
    values = {name: _without_needless_select(value) for name, value in values.items()}
    if "applicable_licenses" in values:
        values["package_metadata"] = values.pop("applicable_licenses")
    for name in (*_UNORDERED, *(("tests",) if is_suite(rule) else ())):
        if isinstance(values.get(name), list):
            values[name] = sorted(values[name])
    own = sorted(rule.kind.attributes, key=_OF_SETTINGS.__contains__)
    names = (*_COMMON, *(_OF_TESTS if rule.kind.test else ()), *own, *values)
    return {name: values[name] for name in names if values.get(name) is not None}


def _without_needless_select(value: Any) -> Any:
    """A symbolic macro wraps each plain value in one."""
    if isinstance(value, Select) and not value.conditions():
        return next(possible_values(value), None)
    return value
