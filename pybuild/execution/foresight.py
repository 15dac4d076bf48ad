"""Starts a workspace's first survey of the host during analysis, which leaves the other cores idle."""

from collections.abc import Iterable

from pybuild.api.action import Action, SpawnAction
from pybuild.execution.host import Host
from pybuild.execution.policy import is_independent

# A build need not run all that it analyzes, so a few such commands are no reason to survey.
_MANY = 100


class Foresight:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._commands = 0

    def note(self, actions: Iterable[Action]) -> None:
        """Takes the actions of each target as it is analyzed."""
        if self._commands >= _MANY:
            return
        self._commands += sum(
            isinstance(action, SpawnAction) and not is_independent(action.requirements) for action in actions
        )
        if self._commands >= _MANY:
            self._host.expect_need()
