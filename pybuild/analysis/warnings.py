"""Warnings travel with a target to all that depend on it, so that every build of it shows them."""

from collections.abc import Iterable

from pybuild.api.rule import Rule
from pybuild.api.target import NO_WARNINGS, Target, Warnings


def merged(groups: Iterable[Warnings]) -> Warnings:
    """Each text once, with the first target that gave it."""
    result = NO_WARNINGS
    for group in groups:
        if not result:
            result = group
        elif not group.keys() <= result.keys():
            result = {**result, **{text: label for text, label in group.items() if text not in result}}
    return result


def of_deprecated(rule: Rule, dependencies: list[Target]) -> list[str]:
    """As in Bazel, a deprecated target's own package may use it, and so may another that is deprecated."""
    return [
        f"it depends on {used.label}, which is deprecated: {used.values['deprecation']}"
        for dependency in dependencies
        if (used := dependency.rule) and used.values.get("deprecation")
        if not used.label.shares_package_with(rule.label) and not rule.values.get("deprecation")
    ]


def lines(warnings: Warnings) -> list[str]:
    return [f"{label}: {text}" for text, label in warnings.items()]
