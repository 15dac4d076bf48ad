"""One build's dealings with a remote cache and executor, and with the outputs that only they hold."""

import functools
import threading
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any

from pybuild.api.action import SpawnAction
from pybuild.errors import ExitCode, UserError
from pybuild.execution.command import Command, Outcome
from pybuild.execution.reads import Reads
from pybuild.execution.scheduler import Job
from pybuild.remote.errors import RemoteUnavailable
from pybuild.remote.options import RemoteOptions
from pybuild.spawn import InputsChanged, Spawn, SpawnResult
from pybuild.store.content import Content

if TYPE_CHECKING:
    from pybuild.remote.action_cache import Hit
    from pybuild.remote.client import Remote

NETWORK = (("network requests", 1.0),)
WORKERS = (("remote workers", 1.0),)


class RemoteAccess:
    def __init__(
        self,
        options: RemoteOptions,
        exec_root: str,
        state_dir: str,
        absent: dict[str, Content],
        warn: Callable[[str], None],
    ) -> None:
        """`absent` holds the outputs that have not been downloaded; it outlives the build."""
        self._options = options
        self.uploads = options.remote_upload_local_results
        self._warn = warn
        self.absent = absent
        self._downloading: dict[str, threading.Event] = {}
        self._lock = threading.Lock()
        self._fell_back = False
        # Outputs that have come down, and whose signatures the journal still lacks.
        self.arrived: list[str] = []
        # The actions, by path, whose remote results have turned out to be gone.
        self.distrusted: set[str] = set()
        self._remote: Remote | None = None
        if options.enabled:
            from pybuild.remote import client

            self._remote = client.Remote(options, exec_root, state_dir, warn)

    def lookup(self, command: Command) -> Generator[Job, Any, "Hit | None"]:
        if command.action.path in self.distrusted:
            return None
        remote, spawn, key = self._remote, command.spawn, command.key
        assert remote
        likely_variant = bool(command.inputs.prunable or command.action.depfile or command.work)
        found: Hit | list[bytes] | None = yield Job(
            lambda: self._fetched(command, remote.lookup(spawn, key.base, likely_variant)), NETWORK
        )
        if not isinstance(found, list):
            return found
        # Keys are worked out on this thread, since they may rest on files of the host.
        notes = {key.given(reads): note for note in found if (reads := Reads.decode(note))}
        if not notes:
            return None
        hit: Hit | None = yield Job(
            lambda: self._fetched(command, remote.lookup_variants(spawn, notes)), NETWORK
        )
        return hit

    def execute(
        self, action: SpawnAction, spawn: Spawn, cacheable: bool, started: Callable[[], None]
    ) -> Generator[Job, Any, SpawnResult | None]:
        """Really runs it, since a lookup has come first. None if it is to be run here after all."""
        remote = self._remote
        assert remote

        def work() -> SpawnResult:
            started()
            result = remote.execute(spawn, cacheable)
            if lost := remote.download(self._wanted_at_once(action, result.outputs)):
                raise RemoteUnavailable(f"it did not deliver {lost[0]}")
            return result

        try:
            result: SpawnResult = yield Job(work, WORKERS)
        except RemoteUnavailable as error:
            problem = (
                f"the remote executor {remote.executor_endpoint} failed at {action.description}: {error}"
            )
            if not self._options.remote_local_fallback:
                hint = "with --remote_local_fallback it would run here"
                raise UserError(problem, hint=hint, exit_code=ExitCode.REMOTE_FAILED) from None
            if not self._fell_back:
                self._fell_back = True
                self._warn(f"{problem}; running such actions here")
            return None
        return result

    def upload(self, command: Command, outcome: Outcome, replace: bool) -> None:
        from pybuild.remote.variants import Variant

        assert self._remote
        key, reads, variant = command.key, outcome.reads, None
        if note := reads.encode():
            variant = Variant(key.base, key.given(reads), note, fits_protocol=not reads.goes_outside)
        self._remote.upload(command.spawn, outcome.result, replace, variant)

    def left_remote(self, action: SpawnAction, outputs: dict[str, Content]) -> frozenset[str]:
        """Those outputs of a remote result that `lookup` and `execute` did not download."""
        return frozenset(outputs.keys() - self._wanted_at_once(action, outputs).keys())

    def bring(self, paths: Iterable[str]) -> Generator[Job, Any, None]:
        """`fetch` as a job, so that the wait holds up neither the scheduler nor a core."""
        if self.absent and (wanted := [path for path in paths if path in self.absent]):
            yield Job(functools.partial(self.fetch, wanted), NETWORK)

    def fetch(self, paths: Iterable[str]) -> None:
        """Downloads those that are absent. It blocks, and raises InputsChanged for lost ones."""
        if not self.absent:
            return
        done = threading.Event()
        with self._lock:
            wanted = {path: content for path in paths if (content := self.absent.get(path)) is not None}
            downloads = {path: self._downloading.setdefault(path, done) for path in wanted}
        mine = {path: content for path, content in wanted.items() if downloads[path] is done}
        try:
            if self._remote:
                for path in mine.keys() - self._remote.download(mine):
                    self.absent.pop(path, None)
                    self.arrived.append(path)
        finally:
            with self._lock:
                for path in mine:
                    del self._downloading[path]
            done.set()
        for download in downloads.values():
            download.wait()
        if lost := [path for path in wanted if path in self.absent]:
            raise InputsChanged(lost)

    def cancel(self) -> None:
        if self._remote:
            self._remote.cancel()

    def close(self) -> None:
        if self._remote:
            self._remote.close()

    def _fetched(self, command: Command, found: "Hit | list[bytes] | None") -> "Hit | list[bytes] | None":
        """A hit counts only with all its outputs, and once those that are wanted at once have come."""
        if found is None or isinstance(found, list):
            return found
        assert self._remote
        spawn, outputs = command.spawn, found.result.outputs
        if not all(
            path in outputs for path in (*spawn.output_files, *spawn.output_dirs, *spawn.output_links)
        ):
            return None
        lost = not command.dry_run and self._remote.download(self._wanted_at_once(command.action, outputs))
        return None if lost else found

    def _wanted_at_once(self, action: SpawnAction, outputs: dict[str, Content]) -> dict[str, Content]:
        if self._options.remote_download_outputs == "all":
            return outputs
        return {file.path: outputs[file.path] for file in action.inspected_files if file.path in outputs}
