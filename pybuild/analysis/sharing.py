"""Whether a target depends on the typed target. One that does not is built once for all of them."""

from typing import Any

from pybuild.analysis.conditions import TARGET_PREFIX
from pybuild.analysis.settings import Settings
from pybuild.api.configuration import Configuration
from pybuild.api.rule import Rule
from pybuild.api.target import Target
from pybuild.api.transition import Transition
from pybuild.engine.memo import Computation
from pybuild.errors import UserError

_NO_TARGET = {"target": None}


def needs_typed_target(settings: Settings, target: Target, conditions: list[Target]) -> Computation[bool]:
    """`target` has its values and dependencies; `conditions` are those that it consulted."""
    rule, configuration, values = target.rule, target.configuration, target.values
    assert rule and configuration
    kind = rule.kind
    if "target" in kind.fragments or any(condition.uses_typed_target for condition in conditions):
        return True
    if configuration.foreign_cpu and "$(TARGET_CPU)" in repr(values):
        return True
    if kind.implementation is None:
        # These find their dependencies as they are analyzed.
        if kind.build_setting or (kind.name == "test_suite" and not values["tests"]):
            return True
        if kind.name == "constraint_value" and configuration.foreign_cpu:
            return True
        if any(name.startswith(TARGET_PREFIX) for name in values.get("values", ())):
            return True
    for name, entries in target.dependencies.items():
        attribute, reached = kind.attributes[name], [dependency for _, dependency, _ in entries]
        if attribute.aspects:
            return True
        if isinstance(attribute.cfg, Transition):
            if (yield from is_steered(settings, attribute.cfg, configuration, rule, values, reached)):
                return True
        elif any(dependency.uses_typed_target for dependency in reached):
            return True
    return False


def is_steered(
    settings: Settings,
    transition: Transition,
    configuration: Configuration,
    rule: Rule,
    values: dict[str, Any],
    reached: list[Target],
) -> Computation[bool]:
    """Whether the transition would reach other targets than these if there were no typed target."""
    branches = yield from settings.apply(transition, configuration, rule.label, values)
    try:
        bare = yield from settings.apply(transition, configuration.changed(_NO_TARGET), rule.label, values)
    except UserError:
        return True
    if bare == branches:
        return False
    if any(target.uses_typed_target for target in reached):
        return True
    return bare != [(key, branch.changed(_NO_TARGET)) for key, branch in branches]
