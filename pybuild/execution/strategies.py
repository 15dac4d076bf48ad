"""The ways to run a command. Two really run it, and the others wrap one of those."""

import functools
import os
import time
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from pybuild.api.action import TestAction
from pybuild.errors import UserError
from pybuild.events import Events
from pybuild.execution import failures, gpus, workers
from pybuild.execution.command import Command
from pybuild.execution.conditions import Overlaps, with_conditions
from pybuild.execution.local import LocalExecution
from pybuild.execution.options import SKIPPED_EXIT_CODE, Runner
from pybuild.execution.policy import Policy
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.scheduler import Job
from pybuild.spawn import Spawn, SpawnResult

Running = Generator[Job, Any, SpawnResult]


class Strategy(Protocol):
    def run(self, command: Command) -> Running: ...


def _announce(command: Command, events: Events) -> None:
    command.step.start = time.monotonic()
    events.action_started(command.action, command.spawn)


def _on_its_gpus(spawn: Spawn, policy: Policy, slots: list[int]) -> Spawn:
    """This comes after the key is made, so that a result on one GPU stands for any."""
    if not slots:
        return spawn
    # If it needs more than --local_resources tells of, it runs alone and sees all that there are.
    has_enough = len(slots) >= dict(policy.resources)[gpus.RESOURCE]
    return replace(spawn, env=spawn.env | gpus.variables(slots if has_enough else [], spawn.env, os.environ))


@dataclass(frozen=True, slots=True)
class Here:
    local: LocalExecution
    remote: RemoteAccess
    events: Events
    keep_failed: bool
    overlaps: Overlaps = field(default_factory=Overlaps)
    # The keys of the persistent workers that have broken in this build.
    broken_workers: set[str] = field(default_factory=set)

    def run(self, command: Command) -> Running:
        spawn, policy = command.spawn, command.policy
        command.step.runner = Runner.SANDBOX if policy.sandbox else Runner.LOCAL

        test = command.action if isinstance(command.action, TestAction) else None
        if test and test.streamed:
            spawn = replace(spawn, on_output=functools.partial(self.events.action_printed, test))
        slots: list[int] = []

        def work() -> SpawnResult:
            _announce(command, self.events)
            with self.overlaps.running() as was_alone:
                result = self._through_worker(command) or self.local.run(
                    _on_its_gpus(spawn, policy, slots), policy.sandbox, self.keep_failed
                )
                alone = was_alone()
            command.step.end = time.monotonic()
            if not test:
                return result
            key = command.key.base if policy.sandbox and policy.disk_cache and not policy.network else ""
            return with_conditions(result, test.path, command.exec_root, alone, key)

        yield from self.remote.bring(file.path for file in command.inputs.sources.values())
        result: SpawnResult = yield Job(work, policy.resources, slots)
        return result

    def _through_worker(self, command: Command) -> SpawnResult | None:
        """None if the plain command must be run."""
        call = workers.call_for(command) if command.policy.worker_protocol else None
        if call is None or call.key in self.broken_workers:
            return None
        ended = self.local.run(replace(command.spawn, worker=call), command.policy.sandbox, keep_failed=False)
        # Any other code is that of a cancellation.
        result = ended if ended.exit_code else workers.result_of(call, ended)
        if result is None and call.key not in self.broken_workers:
            self.broken_workers.add(call.key)
            self.events.warning(workers.complaint(call, ended))
        return result


@dataclass(frozen=True, slots=True)
class Remotely:
    """What the remote executor cannot run is left to `fallback`."""

    remote: RemoteAccess
    events: Events
    fallback: Strategy

    def run(self, command: Command) -> Running:
        spawn, policy = command.spawn, command.policy
        needs_this_machine = spawn.output_links or not all(tool.relocatable for tool in spawn.installations)
        if policy.remote_execution and not needs_this_machine:
            command.step.runner = Runner.REMOTE
            result = yield from self.remote.execute(
                command.action, spawn, policy.remote_cache, lambda: _announce(command, self.events)
            )
            if result:
                return result
        return (yield from self.fallback.run(command))


@dataclass(frozen=True, slots=True)
class RetryingTests:
    inner: Strategy

    def run(self, command: Command) -> Running:
        attempts = command.action.attempts if isinstance(command.action, TestAction) else 1
        logs: list[bytes] = []
        result = yield from self.inner.run(command)
        while result.exit_code not in (0, SKIPPED_EXIT_CODE) and len(logs) + 1 < attempts:
            logs.append(result.log)
            result = yield from self.inner.run(command)
        return result._replace(failed_attempts=tuple(logs)) if logs else result


@dataclass(frozen=True, slots=True)
class RequiringSuccess:
    """Makes an error of a command that fails or leaves an output unmade. A test may do either."""

    inner: Strategy
    local: LocalExecution

    def run(self, command: Command) -> Running:
        action = command.action
        result = yield from self.inner.run(command)
        if not isinstance(action, TestAction):
            missing = [file.short_path for file in action.output_files if file.path not in result.outputs]
            if result.exit_code or missing:
                # The error says how to repeat the command in the execution root.
                self.local.link_sources()
                raise failures.command_failed(action, command.spawn, result, missing, command.exec_root)
        return result


@dataclass(frozen=True, slots=True)
class CheckingDeterminism:
    inner: Strategy

    def run(self, command: Command) -> Running:
        action = command.action
        first = yield from self.inner.run(command)
        if not isinstance(action, TestAction):
            second = yield from self.inner.run(command)
            files = [f for f in action.output_files if first.outputs[f.path] != second.outputs[f.path]]
            if files:
                raise UserError(
                    f"{action.owner}: {action.description} is not deterministic: "
                    f"two runs differ in {', '.join(file.short_path for file in files)}"
                )
        return first
