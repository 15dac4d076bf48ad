"""The constraint values that a platform has."""

from collections.abc import Callable, Iterable

from pybuild.api.configuration import Configuration
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import ConfigMatchingInfo, ConstraintValueInfo, Info, PlatformInfo
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError

# The computation that analyzes a label in a configuration.
Configured = Callable[[Label, Configuration], Computation[Target]]

CPU_SETTING = Label("platforms", "cpu", "cpu")
_NO_PLATFORM = {"host_platform": ""}


def has_constraint(platform: dict[Label, Label], value: Info) -> bool:
    """`platform` maps each constraint setting to its value."""
    setting = value.members["constraint"].members
    return platform.get(setting["label"], setting["default_label"]) is value.members["label"]


def unmet_constraints(platform: dict[Label, Label], constraints: list[Target]) -> list[Label]:
    """Those of `target_compatible_with` that do not hold. A `config_setting` may stand among them."""
    unmet = []
    for constraint in constraints:
        if ConstraintValueInfo in constraint.providers:
            holds = has_constraint(platform, constraint.providers[ConstraintValueInfo])
        elif ConfigMatchingInfo in constraint.providers:
            holds = constraint.info(ConfigMatchingInfo)["matches"]
        else:
            raise UserError(f"{constraint.label} is no constraint_value or config_setting")
        if not holds:
            unmet.append(constraint.label)
    return unmet


class Platforms:
    """`target_of`, `named` and `of_targets` are computations of the engine."""

    def __init__(self, configured: Configured) -> None:
        self._configured = configured

    def target_of(self, name: str) -> Computation[Target]:
        label = LabelParser("", "").parse(name)
        target: Target = yield (self._configured, label, Configuration.of(_NO_PLATFORM))
        if PlatformInfo not in target.providers:
            raise UserError(f"{label} is not a platform")
        return target

    def named(self, name: str) -> Computation[dict[Label, Label]]:
        """The value of each constraint setting on a platform."""
        return (yield (self.target_of, name)).info(PlatformInfo)["values"]  # type: ignore[no-any-return]

    def of_targets(self, configuration: Configuration) -> Computation[dict[Label, Label]]:
        """A typed target's triple decides the processor, unless --platforms does."""
        platform: dict[Label, Label] = yield (self.named, configuration.platform)
        if not configuration.foreign_cpu:
            return platform
        return platform | {CPU_SETTING: CPU_SETTING.same_package_label(configuration.foreign_cpu)}

    def unmet_on_host(self, needs: Iterable[Label], configuration: Configuration) -> Computation[list[Label]]:
        """The constraints that the host, which is the one execution platform, does not meet."""
        constraints = []
        for label in needs:
            constraints.append((yield (self._configured, label, configuration)))
        return unmet_constraints((yield (self.named, configuration["host_platform"])), constraints)
