"""Gets the result of a command: from the first cache that has it, else by running it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from pybuild.api.action import TestAction
from pybuild.execution.caches import Cache
from pybuild.execution.command import Command, Outcome
from pybuild.execution.internal import make_executable, write_file
from pybuild.execution.options import Runner, TestRun
from pybuild.execution.policy import REMOTE_HARDWARE
from pybuild.execution.pruning import used_inputs
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.scheduler import Job
from pybuild.execution.strategies import Strategy
from pybuild.spawn import SpawnResult
from pybuild.store.content import ActionResult, Tree, blob_of_bytes
from pybuild.store.removal import remove


@dataclass(frozen=True, slots=True)
class CommandResults:
    caches: list[Cache]
    strategy: Strategy
    remote: RemoteAccess

    def cached(self, command: Command) -> Generator[Job, Any, Outcome | None]:
        for cache in self.caches:
            if outcome := (yield from cache.lookup(command)):
                command.step.runner = cache.runner
                for other in self.caches:
                    if other is not cache and not command.dry_run:
                        other.store(command, outcome)
                return _finished(command, outcome, None)
        return None

    def run(self, command: Command) -> Generator[Job, Any, Outcome]:
        ran = yield from self.strategy.run(command)
        result = make_executable(ActionResult(ran.outputs, ran.log, ran.seconds), command.exec_root)
        outcome = Outcome(
            result, used_inputs(command, ran.opened), reusable=not (ran.exit_code or ran.failed_attempts)
        )
        if command.step.runner is Runner.REMOTE:
            outcome = outcome._replace(absent=self.remote.left_remote(command.action, ran.outputs))
        elif command.policy.hardware == REMOTE_HARDWARE:
            # It ran here after all, without the devices that its key stands for.
            outcome = outcome._replace(reusable=False)
        if outcome.reusable:
            for cache in self.caches:
                cache.store(command, outcome)
        return _finished(command, outcome, ran)


def _finished(command: Command, outcome: Outcome, ran: SpawnResult | None) -> Outcome:
    """A test's log becomes an output of it. Any other command's is shown."""
    result = outcome.result
    if not isinstance(command.action, TestAction):
        command.step.log = result.log
        return outcome
    folder, log = (file.path for file in command.action.output_files)
    if command.dry_run:
        blob = blob_of_bytes(result.log, executable=True)
    else:
        blob = write_file(f"{command.exec_root}/{log}", result.log)
        if folder not in result.outputs:
            remove(f"{command.exec_root}/{folder}")
    outputs = {folder: result.outputs.get(folder, Tree(())), log: blob}
    test = TestRun.reused(result.seconds, outputs)
    if ran:
        test = test._replace(
            exit_code=ran.exit_code,
            timed_out=ran.timed_out,
            cached=False,
            failed_attempts=ran.failed_attempts,
        )
    return outcome._replace(result=result._replace(outputs=outputs), test=test)
