"""Runs each action in a sandbox that shows it only what it declared."""

import itertools
import marshal
import os
import shlex
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pybuild.errors import ExitCode, UserError
from pybuild.sandbox import landlock
from pybuild.sandbox.protocol import Isolation, Settings
from pybuild.sandbox.scratch import Claim, new_kept_folder
from pybuild.sandbox.worker_pool import NamespacesRefused, WorkerPool, access_of, command_of
from pybuild.spawn import Spawn, SpawnResult
from pybuild.system.bare_python import python_command
from pybuild.workspace import home_of_workers

# Beside the scratch folder.
MIRROR = "mirror"
# For the names of the output base, the scratch folder, the pool and the worker.
_ROOM_FOR_WORKERS = 72


class SandboxRunner:
    """`scratch` and `exec_root` must be on one file system. Nothing is started or made until `run`."""

    def __init__(
        self, scratch: str, exec_root: str, hidden: tuple[str, ...], warn: Callable[[str], None]
    ) -> None:
        self._scratch = os.path.realpath(scratch)
        self._exec_root = os.path.realpath(exec_root)
        self._hidden = (*map(os.path.realpath, hidden), self._scratch, self._exec_root)
        self._warn = warn
        self._forced_plain = os.environ.get("PYBUILD_SANDBOX") == "plain"
        self._isolation: Isolation = "namespaces"
        self._lock = threading.Lock()
        self._claim: Claim | None = None
        self._serials = itertools.count()
        # By the sources of the work folder, since their workers hold all of those; "" for commands with none.
        self._pools: dict[str, WorkerPool] = {}

    def run(self, spawn: Spawn, keep_failed: bool = False) -> SpawnResult:
        """Blocks until the outputs are in the execution root. Several threads may call it at once."""
        if self._forced_plain:
            self._fall_back("PYBUILD_SANDBOX is plain")
        keep = partial(self._keep, spawn) if keep_failed else None
        while True:
            if self._isolation == "plain":
                _refuse_moved_mounts(spawn)
            try:
                return self._pool_for(spawn).run(spawn, keep)
            except NamespacesRefused as refusal:
                self._fall_back(f"this system refuses user namespaces ({refusal})")

    @property
    def kind(self) -> str:
        """As `pybuild.host.identity` names it. It is sure only once an action has run."""
        return "namespaces" if self._isolation == "namespaces" else landlock.kind_of_plain_sandbox()

    def begin_build(self) -> None:
        for pool in list(self._pools.values()):
            pool.begin_build()

    def cancel(self) -> None:
        """Ends all running actions. The pool stays usable."""
        for pool in list(self._pools.values()):
            pool.cancel()

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.close()
        with self._lock:
            claim, self._claim = self._claim, None
        if claim:
            claim.release()

    def _pool_for(self, spawn: Spawn) -> WorkerPool:
        sources = spawn.work.source_root if spawn.work else ""
        with self._lock:
            if sources not in self._pools:
                settings = self._settings_with_work if sources else self._new_settings
                self._pools[sources] = WorkerPool(settings, self._warn)
            return self._pools[sources]

    def _settings_with_work(self) -> Settings:
        """Their folders' paths have one length in all of a user's workspaces, as relocation.py needs."""
        settings, output_base = self._new_settings(), os.path.dirname(self._scratch)
        length = len(os.fsencode(home_of_workers(output_base))) + _ROOM_FOR_WORKERS
        folder = os.fsdecode(os.fsencode(settings["folder"]).ljust(length, b"_"))
        return {**settings, "folder": folder, "mirror": f"{output_base}/{MIRROR}"}

    def _new_settings(self) -> Settings:
        with self._lock:
            if self._claim and not os.path.isdir(self._claim.folder):
                self._claim.release()  # Someone removed the scratch folder.
                self._claim = None
            self._claim = self._claim or Claim(self._scratch)
            return {
                "isolation": self._isolation,
                "folder": f"{self._claim.folder}/{next(self._serials)}",
                "exec_root": self._exec_root,
                "hidden": self._hidden,
            }

    def _fall_back(self, reason: str) -> None:
        with self._lock:
            if self._isolation == "plain":
                return
            self._isolation = "plain"
        unguarded = "use the network, see other processes and share /tmp"
        if not landlock.version():
            unguarded = f"read and change any of your files by its absolute path, {unguarded}"
        self._warn(f"{reason}, so actions run in a plain folder of their inputs: they can {unguarded}")

    def _keep(self, spawn: Spawn, settings: Settings) -> bytes:
        try:
            folder = new_kept_folder(self._scratch)
            os.rename(f"{settings['folder']}/tree", f"{folder}/tree")
            action: list[Any] = [
                dict(part) for part in (settings, access_of(spawn, settings), command_of(spawn))
            ]
            Path(folder, "action").write_bytes(marshal.dumps(action))
            script = Path(folder, "enter")
            command = shlex.join(python_command("pybuild.sandbox.enter", folder))
            script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
            script.chmod(0o755)
        except OSError as error:
            message = f"cannot keep the failed action's files: {error}"
            raise UserError(message, exit_code=ExitCode.ENVIRONMENT) from None
        return os.fsencode(
            f"pybuild: the action's files are kept in {folder}/tree. To enter its sandbox, run:\n"
            f"{shlex.quote(str(script))}\n"
        )


def _refuse_moved_mounts(spawn: Spawn) -> None:
    for source, target in spawn.host.mounts:
        if source != os.path.realpath(target):
            raise UserError(
                f"--sandbox_add_mount_pair cannot show {source} at {target} without namespaces",
                hint="give the folder alone, and have commands name it by that path",
                exit_code=ExitCode.BAD_COMMAND_LINE,
            )
