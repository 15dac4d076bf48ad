"""Runs a command on this machine: in a sandbox, or in the execution root itself."""

import functools
import os
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from pybuild.api.file import OUTPUT_ROOT
from pybuild.repositories.catalog import OUTPUT_LINKS
from pybuild.spawn import Spawn, SpawnResult
from pybuild.store.materialize import remove_link_above
from pybuild.store.removal import remove

if TYPE_CHECKING:
    from pybuild.sandbox.in_place_runner import InPlaceRunner
    from pybuild.sandbox.runner import SandboxRunner


class LocalExecution:
    """Its workers outlive a build. Nothing is imported or started until a command must run."""

    def __init__(
        self, workspace: str, output_base: str, repositories: Mapping[str, str], warn: Callable[[str], None]
    ) -> None:
        self.exec_root = f"{output_base}/execroot"
        self._workspace = workspace
        self._output_base = output_base
        self._repositories = repositories
        self._warn = warn
        self._lock = threading.Lock()
        self._linked = False

    def begin_build(self) -> None:
        self._linked = False
        if "_sandbox" in vars(self):
            self._sandbox.begin_build()

    def run(self, spawn: Spawn, sandboxed: bool, keep_failed: bool) -> SpawnResult:
        if not sandboxed:
            self.link_sources()
        with self._lock:
            runner = self._sandbox if sandboxed else self._in_place
        return runner.run(spawn, keep_failed)

    @property
    def sandbox_kind(self) -> str:
        """Once a command has run in it."""
        return self._sandbox.kind

    def cancel(self) -> None:
        for runner in self._started():
            runner.cancel()

    def close(self) -> None:
        for runner in self._started():
            runner.close()
        for name in ("_sandbox", "_in_place"):
            vars(self).pop(name, None)

    def link_sources(self) -> None:
        """Makes every exec path of a source lead to it, as a command outside the sandbox needs."""
        with self._lock:
            if self._linked:
                return
            names = set(os.listdir(self._workspace)) - {*OUTPUT_LINKS, "external"}
            _link_all(
                self.exec_root,
                {name: f"{self._workspace}/{name}" for name in names},
                (OUTPUT_ROOT, "external"),
            )
            remove_link_above(self.exec_root, "external/")
            _link_all(
                f"{self.exec_root}/external",
                {name: root for name, root in self._repositories.items() if name},
                (),
            )
            self._linked = True

    def _started(self) -> "list[SandboxRunner | InPlaceRunner]":
        return [vars(self)[name] for name in ("_sandbox", "_in_place") if name in vars(self)]

    @functools.cached_property
    def _sandbox(self) -> "SandboxRunner":
        from pybuild.sandbox.runner import SandboxRunner

        hidden = (self._workspace, os.path.expanduser("~"), self._output_base)
        return SandboxRunner(f"{self._output_base}/sandbox", self.exec_root, hidden, self._warn)

    @functools.cached_property
    def _in_place(self) -> "InPlaceRunner":
        from pybuild.sandbox.in_place_runner import InPlaceRunner

        return InPlaceRunner(self.exec_root)


def _link_all(folder: str, links: dict[str, str], kept: tuple[str, ...]) -> None:
    os.makedirs(folder, exist_ok=True)
    for name in os.listdir(folder):
        path = f"{folder}/{name}"
        if name not in kept and not (os.path.islink(path) and os.readlink(path) == links.get(name)):
            remove(path)
    for name, destination in links.items():
        if not os.path.lexists(f"{folder}/{name}"):
            os.symlink(destination, f"{folder}/{name}")
