"""The caches that may hold a command's result. They are asked in turn, the nearest first."""

from collections.abc import Generator, Iterator
from typing import Any, Protocol

from pybuild.execution.command import Command, Outcome
from pybuild.execution.internal import make_executable
from pybuild.execution.observation import reads_of
from pybuild.execution.options import Runner
from pybuild.execution.reads import NO_READS, Reads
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
        for reads in self._candidates(command):
            if result := self._cache.restore(key.given(reads), destination, command.recipe["outputs"]):
                return Outcome(result, reads)
        return None

    def store(self, command: Command, outcome: Outcome) -> None:
        if command.policy.disk_cache and not outcome.absent:
            self._cache.store(command.key.given(outcome.reads), outcome.result, command.exec_root)
            if note := outcome.reads.encode():
                self._cache.add_note(command.key.base, note)

    def _candidates(self, command: Command) -> Iterator[Reads]:
        """The likelier first. The index is read only when it is come to."""
        if not (command.inputs.prunable or command.work):
            yield NO_READS
        yield from filter(None, map(Reads.decode, self._cache.notes(command.key.base)))
        if command.inputs.prunable:
            yield NO_READS


class OnServer:
    runner = Runner.REMOTE_CACHE

    def __init__(self, remote: RemoteAccess) -> None:
        self._remote = remote

    def lookup(self, command: Command) -> Generator[Job, Any, Outcome | None]:
        if not command.policy.remote_cache:
            return None
        hit = yield from self._remote.lookup(command)
        if hit is None or (command.work and hit.note is None):
            return None
        if command.dry_run:
            return Outcome(make_executable(hit.result, None))
        absent = self._remote.left_remote(command.action, hit.result.outputs)
        reads = reads_of(command, None) if hit.note is None else Reads.decode(hit.note)
        return reads and Outcome(make_executable(hit.result, command.exec_root), reads, absent)

    def store(self, command: Command, outcome: Outcome) -> None:
        runner = command.step.runner
        # An executor caches what it runs, but only under a key that covers every input.
        is_news = runner is not Runner.REMOTE or outcome.reads != NO_READS
        if command.policy.upload and self._remote.uploads and is_news:
            self._remote.upload(command, outcome, replace=runner.ran_command)
