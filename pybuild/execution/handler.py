"""What the executor leaves to its caller about each command. A build is given one, as it is given events."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from pybuild.api.action import Action
from pybuild.errors import UserError
from pybuild.execution import failures
from pybuild.execution.command import Command, Outcome
from pybuild.execution.local import LocalExecution
from pybuild.execution.scheduler import Job
from pybuild.execution.strategies import Running, Strategy
from pybuild.spawn import SpawnResult

# Gives a result, and whether it may be used again.
Handling = Generator[Job, Any, tuple[SpawnResult, bool]]


@dataclass
class Handler:
    """Unless a subclass says otherwise, a command must succeed and make all its outputs."""

    local: LocalExecution
    check_determinism: bool

    def identity(self, command: Command) -> str:
        """It is kept with the result. If it is not empty, every later build asks `may_reuse` again."""
        return ""

    def may_reuse(self, action: Action, identity: str) -> bool:
        """Whether an earlier result will do: in memory, in the journal or in a cache."""
        return not self.check_determinism

    def run(self, command: Command, strategy: Strategy) -> Handling:
        """It fails the build by raising UserError."""
        action = command.action
        first = yield from self._succeed(command, strategy)
        if self.check_determinism:
            second = yield from self._succeed(command, strategy)
            if files := [f for f in action.output_files if first.outputs[f.path] != second.outputs[f.path]]:
                raise UserError(
                    f"{action.owner}: {action.description} is not deterministic: "
                    f"two runs differ in {', '.join(file.short_path for file in files)}"
                )
        return first, True

    def keep(self, command: Command, outcome: Outcome) -> Outcome:
        """What the workspace keeps of a result, new or from a cache. The caches hold it as it was."""
        command.step.log = shown_log(outcome.result.log, command)
        return outcome

    def _succeed(self, command: Command, strategy: Strategy) -> Running:
        action = command.action
        result = yield from strategy.run(command)
        missing = [file.short_path for file in action.output_files if file.path not in result.outputs]
        if result.exit_code or missing:
            # The error says how to repeat the command in the execution root.
            self.local.link_sources()
            command.step.exit_code = result.exit_code
            result = result._replace(log=shown_log(result.log, command))
            raise failures.command_failed(action, command.spawn, result, missing, command.exec_root)
        return result


def shown_log(log: bytes, command: Command) -> bytes:
    if not command.work:
        return log
    from pybuild.execution.work.messages import with_real_paths

    return with_real_paths(log, command)
