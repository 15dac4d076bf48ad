"""The ways to run a command: here, or on a remote executor."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from pybuild.events import Events
from pybuild.execution import failures, gpus, workers
from pybuild.execution.command import Command
from pybuild.execution.local import LocalExecution
from pybuild.execution.options import Runner
from pybuild.execution.policy import Policy
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.scheduler import Job
from pybuild.spawn import Spawn, SpawnResult
from pybuild.store.guard import Guard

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


class Overlaps:
    """Knows whether a command had this machine to itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = self._started = 0

    @contextlib.contextmanager
    def running(self) -> Iterator[Callable[[], bool]]:
        """Gives a function that says whether the command has been alone so far."""
        with self._lock:
            self._started += 1
            self._running += 1
            started, first = self._started, self._running == 1
        try:
            yield lambda: first and self._started == started
        finally:
            with self._lock:
                self._running -= 1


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

        if command.action.streamed:
            spawn = replace(spawn, on_output=functools.partial(self.events.action_printed, command.action))
        yield from self.remote.bring(file.path for file in command.inputs.sources.values())
        if command.work:
            spawn = replace(spawn, work=command.work.files())
        host = command.machine.host
        if policy.host or any(tool.needs_host for tool in spawn.installations):
            return (yield from self._run_with_host(command, spawn))
        shown = host.whole if any(policy.host_paths) else host.essentials
        result = yield from self._run(command, replace(spawn, host=shown))
        if self.local.sandbox_kind == "plain":
            # It hides nothing.
            return result._replace(had_host=True)
        if result.exit_code > 0 and shown is host.essentials and failures.lacked_host(result, host):
            command.step.needed_host = True
            return (yield from self._run_with_host(command, spawn))
        return result

    def _run_with_host(self, command: Command, spawn: Spawn) -> Running:
        host = command.machine.host
        # From here on, a change is noticed.
        identity = host.identity()
        shown = spawn if spawn.host == host.whole else replace(spawn, host=host.whole)
        result = yield from self._run(command, shown, identity.digest)
        return result._replace(had_host=True)

    def _run(self, command: Command, spawn: Spawn, host_identity: str = "") -> Running:
        policy = command.policy
        slots: list[int] = []

        def work() -> SpawnResult:
            _announce(command, self.events)
            with self.overlaps.running() as was_alone:
                result = self._through_worker(command, spawn, host_identity) or self.local.run(
                    _on_its_gpus(spawn, policy, slots), policy.sandbox, self.keep_failed
                )
                alone = was_alone()
            command.step.end = time.monotonic()
            return result._replace(alone=alone)

        result: SpawnResult = yield Job(work, policy.resources, slots)
        return result

    def _through_worker(self, command: Command, spawn: Spawn, host_identity: str) -> SpawnResult | None:
        """None if the plain command must be run."""
        call = workers.call_for(command, host_identity) if command.policy.worker_protocol else None
        if call is None or call.key in self.broken_workers:
            return None
        request = replace(spawn, worker=call, on_output=None)
        ended = self.local.run(request, command.policy.sandbox, keep_failed=False)
        # Any other code is that of a cancellation.
        result = ended if ended.exit_code else workers.result_of(call, ended)
        if result is None and call.key not in self.broken_workers:
            self.broken_workers.add(call.key)
            self.events.warning(workers.complaint(call, ended))
        return result


@dataclass(frozen=True, slots=True)
class Guarded:
    """A toolchain is in a key by its identity alone, so a result counts only if its files were intact."""

    inner: Strategy
    guard: Guard

    def run(self, command: Command) -> Running:
        tools = [tool for tool in command.spawn.installations if tool.relocatable]
        with self.guard.reading(
            [folder for tool in tools for folder in (tool.path, tool.sandbox_copy) if folder]
        ):
            return (yield from self.inner.run(command))


@dataclass(frozen=True, slots=True)
class Remotely:
    """What the remote executor cannot run is left to `fallback`."""

    remote: RemoteAccess
    events: Events
    fallback: Strategy
    # The actions whose work folder a worker could not set up.
    refusals: list[str] = field(default_factory=list)

    def run(self, command: Command) -> Running:
        spawn, policy = command.spawn, command.policy
        needs_this_machine = spawn.output_links or not all(tool.relocatable for tool in spawn.installations)
        if policy.remote_execution and not needs_this_machine and not (command.work and self.refusals):
            from pybuild.execution.work.remote import for_executor, was_refused

            command.step.runner = Runner.REMOTE
            spawn = for_executor(spawn, command.work) if command.work else spawn
            result = yield from self.remote.execute(
                command.action, spawn, policy.remote_cache, lambda: _announce(command, self.events)
            )
            if result and command.work and was_refused(result):
                if not self.refusals:
                    said = result.log.decode(errors="replace").partition("\n")[0]
                    self.events.warning(f"commands with a work folder run here, since a worker said: {said}")
                self.refusals.append(command.action.path)
            elif result:
                return result
        return (yield from self.fallback.run(command))
