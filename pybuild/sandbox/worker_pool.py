"""The long-lived workers of one runner, as pybuild's own process sees them."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pybuild.errors import ExitCode, UserError
from pybuild.sandbox.channel import Channel
from pybuild.sandbox.plain_commands import plain_script
from pybuild.sandbox.protocol import (
    Access,
    Command,
    Difference,
    Entry,
    Output,
    Reply,
    Request,
    Settings,
    WorkEntry,
    WorkRequest,
)
from pybuild.sandbox.watch import Unwatchable
from pybuild.spawn import Input, InputsChanged, Spawn, SpawnResult, WorkFiles
from pybuild.store.content import Blob, Content, Link, Tree
from pybuild.store.installation import Installation
from pybuild.store.removal import remove
from pybuild.system.bare_python import python_command

# The most that the input caches of all workers hold together.
STORE_LIMIT = 2 << 30

_SAMPLE = 16


class NamespacesRefused(Exception):
    """Its text says which step the system refused."""


def command_of(spawn: Spawn) -> Command:
    return {
        "argv": spawn.argv,
        "script": plain_script(spawn.argv, spawn.env),
        "env": spawn.env,
        "cwd": spawn.cwd,
        "timeout": spawn.timeout,
        "grace_seconds": spawn.grace_seconds,
        "streamed": spawn.on_output is not None,
        "worker": spawn.worker[:] if spawn.worker else None,
    }


def access_of(spawn: Spawn, settings: Settings) -> Access:
    def folder(installation: Installation) -> str:
        is_mounted = settings["isolation"] == "namespaces"
        return installation.sandbox_copy if is_mounted and installation.sandbox_copy else installation.path

    installations = sorted({(each.name, folder(each), each.relocatable) for each in spawn.installations})
    return {
        "installations": installations,
        "devices": spawn.devices,
        "network": spawn.network,
        "mounts": (*spawn.host.mounts, *((path, path) for path in (spawn.work.shown if spawn.work else ()))),
        "blocked": spawn.host.blocked,
        "only_files": spawn.host.only_files,
        "stamp": spawn.host.stamp,
    }


def _entry(content: Blob | Link) -> Entry:
    return content.target if isinstance(content, Link) else content[:]


def _leaf(entry: Entry) -> Blob | Link:
    return Link(entry) if isinstance(entry, str) else Blob(*entry)


def _content(output: Output) -> Content:
    if isinstance(output, list):
        return Tree(tuple((path, _leaf(entry)) for path, entry in output))
    return _leaf(output)


def _difference(old: dict[str, WorkEntry], new: dict[str, WorkEntry]) -> Difference:
    if old is new:
        return {}, []
    return {path: entry for path, entry in new.items() if old.get(path) != entry}, list(
        old.keys() - new.keys()
    )


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.inputs: dict[str, Input] = {}
        self.work = WorkFiles("", {}, {}, (), (), "")
        self.cancelled = False
        self.process = subprocess.Popen(
            python_command("pybuild.sandbox.worker", settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd="/",
            env={
                name: value for name, value in os.environ.items() if name.startswith(("LD_", "LC_", "LANG"))
            },
            # Ctrl-C is for pybuild alone, which then cancels.
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._channel = Channel(self.process.stdout.fileno(), self.process.stdin.fileno())

    def ask(self, spawn: Spawn, keep_failed: bool, store_limit: int) -> Reply | None:
        """None if the worker died."""
        last, self.inputs = self.inputs, spawn.inputs.copy()
        request: Request = {
            "work": spawn.work and self._work_request(spawn.work),
            "command": command_of(spawn),
            "access": access_of(spawn, self.settings),
            "added": {
                path: (_entry(given.content), given.origin)
                for path, given in self.inputs.items()
                if (known := last.pop(path, None)) is not given and known != given
            },
            "removed": list(last),
            "output_files": spawn.output_files,
            "output_dirs": spawn.output_dirs,
            "output_links": spawn.output_links,
            "empty_dirs": spawn.empty_dirs,
            "keep_failed": keep_failed,
            "store_limit": store_limit,
        }
        with suppress(BrokenPipeError):  # It may have said why before it exited.
            self._channel.send(request)
        try:
            reply: Reply | bytes = self._channel.receive()
            while isinstance(reply, bytes):
                assert spawn.on_output
                spawn.on_output(reply)
                reply = self._channel.receive()
        except EOFError:
            return None
        return reply

    def _work_request(self, work: WorkFiles) -> WorkRequest:
        last, self.work = self.work, work
        return {
            "source_root": work.source_root,
            "sources": _difference(last.sources, work.sources),
            "layers": _difference(last.layers, work.layers),
            "outputs": work.outputs,
            "layer": work.layer,
        }

    def lost_its_folder(self) -> bool:
        return bool(self.settings["folder"]) and not os.path.isdir(self.settings["folder"])

    def stop(self) -> None:
        """Returns when the worker and all its descendants are gone."""
        # Leaving the block closes the pipes, which tells the worker to exit, and waits.
        with self.process:
            pass

    def discard(self) -> None:
        self.stop()
        if self.settings["folder"]:
            remove(self.settings["folder"])


class WorkerPool:
    def __init__(
        self, new_settings: Callable[[], Settings], warn: Callable[[str], None] = lambda text: None
    ) -> None:
        self._new_settings = new_settings
        self._warn = warn
        # As many as the kernel has watches for.
        self._most_workers = sys.maxsize
        self._is_unwatched = False
        self._changed = threading.Condition()
        # The one that worked last is last.
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._cancellations = 0
        self._closed = False

    def run(self, spawn: Spawn, keep: Callable[[Settings], bytes] | None = None) -> SpawnResult:
        """If the command fails, `keep` may take the tree from the worker's folder, and add to the log."""
        cancellations = self._cancellations
        while True:
            limit_then = self._most_workers
            try:
                return self._run(spawn, keep, cancellations)
            except Unwatchable as limit:
                self._make_do(str(limit), was_alone=limit_then == 1)

    def begin_build(self) -> None:
        """Watches may have come free."""
        with self._changed:
            self._most_workers, self._is_unwatched = sys.maxsize, False
            unwatched = [worker for worker in self._idle if worker.settings.get("is_unwatched")]
            self._idle = [worker for worker in self._idle if worker not in unwatched]
        for worker in unwatched:
            worker.discard()

    def _make_do(self, limit: str, was_alone: bool) -> None:
        """With fewer workers, or else with none that watches."""
        hint = f"raise {limit} with sysctl, exclude folders, or run 'pybuild shutdown' in other workspaces"
        with self._changed:
            if self._is_unwatched:
                return
            if was_alone:
                self._most_workers, self._is_unwatched = sys.maxsize, True
                self._changed.notify_all()
                self._warn(
                    f"the kernel has no watches for the sources, so any edit runs every command; {hint}"
                )
                return
            if self._most_workers == sys.maxsize and self._busy:
                self._warn(f"the kernel has too few watches, so fewer commands run at once; {hint}")
            self._most_workers = max(min(len(self._idle) + len(self._busy), self._most_workers - 1), 1)

    def _run(self, spawn: Spawn, keep: Callable[[Settings], bytes] | None, cancellations: int) -> SpawnResult:
        started = time.monotonic()
        for fresh in (False, True):
            worker = self._take(spawn, fresh, cancellations)
            if worker is None:
                break
            reusable = False
            try:
                share = STORE_LIMIT // (len(self._idle) + len(self._busy))
                reply = worker.ask(spawn, keep is not None, share)
                if worker.cancelled:
                    break
                if reply is None or (reply[0] == "failed" and not fresh and worker.lost_its_folder()):
                    continue
                if reply[0] != "ran":
                    reusable = reply[0] == "changed"
                    raise _error(reply)
                _, ending, outputs, opened = reply
                if keep and ending["exit_code"] != 0:
                    worker.stop()
                    separator = b"" if ending["log"][-1:] in b"\n" else b"\n"
                    ending["log"] += separator + keep(worker.settings)
                else:
                    reusable = True
                made = {path: _content(each) for path, each in outputs.items()}
                return SpawnResult(
                    outputs=made, opened=None if opened is None else frozenset(opened), **ending
                )
            finally:
                self._give_back(worker, reusable)
        else:
            log = b"pybuild: the process that ran this action was killed, twice\n"
            return SpawnResult(-signal.SIGKILL.value, log, {}, time.monotonic() - started)
        return SpawnResult(-signal.SIGKILL.value, b"", {}, time.monotonic() - started)

    def cancel(self) -> None:
        with self._changed:
            self._cancellations += 1
            for worker in self._busy:
                worker.cancelled = True
                worker.process.terminate()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self.cancel()
            self._changed.wait_for(lambda: not self._busy)
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.process.terminate()
        for worker in idle:
            worker.discard()

    def _take(self, spawn: Spawn, fresh: bool, cancellations: int) -> _Worker | None:
        with self._changed:
            while len(self._busy) >= self._most_workers and cancellations == self._cancellations:
                self._changed.wait()
            if self._closed or cancellations != self._cancellations:
                return None
            if self._idle and not fresh:
                worker = self._most_alike(spawn)
                self._idle.remove(worker)
            else:
                try:
                    worker = _Worker({**self._new_settings(), "is_unwatched": self._is_unwatched})
                except OSError as error:
                    raise _error(("failed", f"{error.strerror}: {error.filename}")) from None
            self._busy.add(worker)
            return worker

    def _most_alike(self, spawn: Spawn) -> _Worker:
        if len(self._idle) == 1:
            return self._idle[0]
        if work := spawn.work:
            return min(
                reversed(self._idle), key=lambda worker: abs(len(worker.work.layers) - len(work.layers))
            )
        inputs = spawn.inputs
        sample = list(itertools.islice(inputs, 0, None, len(inputs) // _SAMPLE + 1))

        def files_to_move(worker: _Worker) -> float:
            shared = sum(map(worker.inputs.__contains__, sample)) / (len(sample) or 1) * len(inputs)
            return len(worker.inputs) + len(inputs) - 2 * shared

        return min(reversed(self._idle), key=files_to_move)

    def _give_back(self, worker: _Worker, reusable: bool) -> None:
        try:
            if not reusable:
                worker.discard()
        finally:
            with self._changed:
                self._busy.remove(worker)
                if reusable:
                    # If it was cancelled just now, its next request finds it dead.
                    worker.cancelled = False
                    self._idle.append(worker)
                self._changed.notify_all()


def _error(reply: Reply) -> Exception:
    match reply:
        case ("changed", list(paths)):
            return InputsChanged(paths)
        case ("refused", str(reason)):
            return NamespacesRefused(reason)
        case ("unwatchable", str(limit)):
            return Unwatchable(limit)
        case ("failed", str(reason)):
            full = reason.startswith(("No space left", "Disk quota"))
            hint = "the disk is full: free some space and build again" if full else None
            return UserError(f"cannot run actions: {reason}", hint=hint, exit_code=ExitCode.ENVIRONMENT)
    return RuntimeError(f"a sandbox worker crashed:\n{reply[1]}")
