"""The caches that may hold a command's result. They are asked in turn, the nearest first."""

from collections.abc import Generator
from typing import Any, Protocol

from pybuild.execution.command import Command, Outcome
from pybuild.execution.internal import make_executable
from pybuild.execution.options import Runner
from pybuild.execution.pruning import used_inputs
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.scheduler import Job
from pybuild.store.disk_cache import DiskCache


class Cache(Protocol):
    # What a hit is reported as.
    runner: Runner

    def lookup(self, command: Command) -> Generator[Job, Any, Outcome | None]:
        """A result, whose outputs are then in the execution root, but for those that it calls absent."""

    def store(self, command: Command, outcome: Outcome) -> None:
        """Offers a result that this cache did not give."""


class OnDisk:
    runner = Runner.DISK_CACHE

    def __init__(self, cache: DiskCache) -> None:
        self._cache = cache

    def lookup(self, command: Command) -> Generator[Job, Any, Outcome | None]:
        # Reading the disk is quicker than handing the work to another thread.
        yield from ()
        if not command.policy.disk_cache:
            return None
        key, destination = command.key, None if command.dry_run else command.exec_root
        for used in [*self._cache.used_inputs(key.base), None] if command.inputs.prunable else [None]:
            if result := self._cache.restore(key.given(used), destination, command.recipe["outputs"]):
                return Outcome(result, used)
        return None

    def store(self, command: Command, outcome: Outcome) -> None:
        if command.policy.disk_cache and not outcome.absent:
            self._cache.store(command.key.given(outcome.used), outcome.result, command.exec_root)
            if outcome.used is not None:
                self._cache.add_used_inputs(command.key.base, outcome.used)


class OnServer:
    runner = Runner.REMOTE_CACHE

    def __init__(self, remote: RemoteAccess) -> None:
        self._remote = remote

    def lookup(self, command: Command) -> Generator[Job, Any, Outcome | None]:
        if not command.policy.remote_cache:
            return None
        hit = yield from self._remote.lookup(command)
        if hit is None:
            return None
        if command.dry_run:
            return Outcome(make_executable(hit.result, None))
        absent = self._remote.left_remote(command.action, hit.result.outputs)
        used = used_inputs(command) if hit.used is None else hit.used
        return Outcome(make_executable(hit.result, command.exec_root), used, absent)

    def store(self, command: Command, outcome: Outcome) -> None:
        runner = command.step.runner
        # An executor caches what it runs, but only under a key that covers every input.
        is_news = runner is not Runner.REMOTE or outcome.used is not None
        if command.policy.upload and self._remote.uploads and is_news:
            self._remote.upload(command, outcome, replace=runner.ran_command)
