"""The constraint values that a platform has."""

from collections.abc import Callable, Iterable

from pybuild.analysis.conditions import unmet_constraints
from pybuild.api.configuration import Configuration
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import PlatformInfo
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError

# The computation that analyzes a label in a configuration.
Configured = Callable[[Label, Configuration], Computation[Target]]

_CPU_SETTING = Label("platforms", "cpu", "cpu")
_NO_PLATFORM = {"host_platform": ""}


class Platforms:
    """`named` and `of_targets` are computations of the engine."""

    def __init__(self, configured: Configured) -> None:
        self._configured = configured

    def named(self, name: str) -> Computation[dict[Label, Label]]:
        """The value of each constraint setting on a platform."""
        label = LabelParser("", "").parse(name)
        target: Target = yield (self._configured, label, Configuration.of(_NO_PLATFORM))
        if PlatformInfo not in target.providers:
            raise UserError(f"{label} is not a platform")
        return target.info(PlatformInfo)["values"]  # type: ignore[no-any-return]

    def of_targets(self, configuration: Configuration) -> Computation[dict[Label, Label]]:
        """A typed target's triple decides the processor, unless --platforms does."""
        platform: dict[Label, Label] = yield (self.named, configuration.platform)
        if not configuration.foreign_cpu:
            return platform
        return platform | {_CPU_SETTING: _CPU_SETTING.same_package_label(configuration.foreign_cpu)}

    def unmet_on_host(self, needs: Iterable[Label], configuration: Configuration) -> Computation[list[Label]]:
        """The constraints that the host, which is the one execution platform, does not meet."""
        constraints = []
        for label in needs:
            constraints.append((yield (self._configured, label, configuration)))
        return unmet_constraints((yield (self.named, configuration["host_platform"])), constraints)
