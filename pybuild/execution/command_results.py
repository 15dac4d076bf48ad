"""Gets the result of a command: from the first cache that has it, else by running it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from pybuild.execution.caches import Cache
from pybuild.execution.command import Command, Outcome
from pybuild.execution.handler import Handler
from pybuild.execution.internal import make_executable
from pybuild.execution.local import LocalExecution
from pybuild.execution.observation import reads_of
from pybuild.execution.options import Runner
from pybuild.execution.policy import ON_WORKERS
from pybuild.execution.reads import NO_READS, Reads
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.scheduler import Job
from pybuild.execution.strategies import Strategy
from pybuild.spawn import SpawnResult
from pybuild.store.content import ActionResult
from pybuild.system import file_clock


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
        started = file_clock.now()
        ran, reusable = yield from self.handler.run(command, self.strategy)
        result = make_executable(ActionResult(ran.outputs, ran.log, ran.seconds), command.exec_root)
        is_remote = command.step.runner is Runner.REMOTE
        reads = reads_of(command, None if is_remote else ran)
        if command.work and reads is not None:
            from pybuild.execution.work.observation import Observation

            observation = Observation(command, ran)
            reads = observation.reads(reads)
            if not observation.has_all_paths():
                result, reusable = result._replace(log=result.log + observation.word_on_sources()), False
        local = self.handler.local
        reusable = (
            reusable and reads is not None and (is_remote or fits_key(command, ran, reads, started, local))
        )
        absent = self.remote.left_remote(command.action, ran.outputs) if is_remote else frozenset()
        outcome = Outcome(result, reads or NO_READS, absent, reusable)
        if outcome.reusable and not command.step.took_shortcut:
            for cache in self.caches:
                cache.store(command, outcome)
        return outcome


def fits_key(command: Command, ran: SpawnResult, reads: Reads, started: int, local: LocalExecution) -> bool:
    """Whether this machine was, all through the run, what the key says of it."""
    host, policy = command.machine.host, command.policy
    if policy.hardware == ON_WORKERS or not host.files.were_steady(reads, started):
        return False
    if not (ran.had_host or reads.whole_host):
        return True
    sandbox = host.identity().sandbox if reads.whole_host else policy.isolation
    return host.is_steady() and (not policy.sandbox or sandbox == local.sandbox_kind)
