"""Gets the result of a command: from the first cache that has it, else by running it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from pybuild.execution.caches import Cache
from pybuild.execution.command import Command, Outcome
from pybuild.execution.handler import Handler
from pybuild.execution.internal import make_executable
from pybuild.execution.options import Runner
from pybuild.execution.policy import REMOTE_HARDWARE
from pybuild.execution.pruning import used_inputs
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.scheduler import Job
from pybuild.execution.strategies import Strategy
from pybuild.store.content import ActionResult


@dataclass(frozen=True, slots=True)
class CommandResults:
    caches: list[Cache]
    strategy: Strategy
    remote: RemoteAccess
    handler: Handler

    def obtain(self, command: Command, identity: str) -> Generator[Job, Any, Outcome | None]:
        """None is for a dry run, in which the command would have run."""
        for cache in self.caches if self.handler.may_reuse(command.action, identity) else ():
            if outcome := (yield from cache.lookup(command)):
                command.step.runner = cache.runner
                for other in self.caches:
                    if other is not cache and not command.dry_run:
                        other.store(command, outcome)
                return self.handler.keep(command, outcome)
        if command.dry_run:
            command.step.runner = Runner.WOULD_RUN
            return None
        return self.handler.keep(command, (yield from self._run(command)))

    def _run(self, command: Command) -> Generator[Job, Any, Outcome]:
        ran, reusable = yield from self.handler.run(command, self.strategy)
        result = make_executable(ActionResult(ran.outputs, ran.log, ran.seconds), command.exec_root)
        outcome = Outcome(result, used_inputs(command, ran.opened), reusable=reusable)
        if command.step.runner is Runner.REMOTE:
            outcome = outcome._replace(absent=self.remote.left_remote(command.action, ran.outputs))
        elif command.policy.hardware == REMOTE_HARDWARE:
            # It ran here after all, without the devices that its key stands for.
            outcome = outcome._replace(reusable=False)
        if outcome.reusable:
            for cache in self.caches:
                cache.store(command, outcome)
        return outcome
