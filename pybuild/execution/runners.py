"""Runs a command on this machine: in a sandbox, or in the execution root itself."""

import functools
import glob
import math
import os
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from pybuild.api.action import SpawnAction
from pybuild.api.file import OUTPUT_ROOT
from pybuild.errors import UserError
from pybuild.execution.spawn import Spawn, SpawnResult
from pybuild.loading.repositories import OUTPUT_LINKS
from pybuild.store.materialize import remove

if TYPE_CHECKING:
    from pybuild.execution.local import LocalRunner
    from pybuild.execution.sandbox.pool import SandboxPool

_GPU_DEVICES = ("/dev/kfd", "/dev/dri", "/dev/nvidia*")


def resources(action: SpawnAction) -> tuple[tuple[str, float], ...]:
    """What its tags `cpu:<count>`, `resources:<name>:<count>` and `exclusive` ask for."""
    needs = {"cpu": 1.0}
    for tag in action.requirements:
        if tag.startswith(("cpu:", "resources:")):
            name, _, amount = tag.removeprefix("resources:").partition(":")
            if not amount.replace(".", "", 1).isdecimal():
                raise UserError(f"{action.owner} has the invalid tag '{tag}'", hint="write 'resources:gpu:1'")
            needs[name] = float(amount)
    if not action.requirements.isdisjoint(("exclusive", "exclusive-if-local")):
        needs["cpu"] = 2.0**20
    return tuple(sorted((name, math.ceil(amount * 64) / 64) for name, amount in needs.items()))


def devices(action: SpawnAction) -> tuple[str, ...]:
    """Those that its tags `device:<path>` name, and the GPUs' if it asks for one."""
    patterns = [tag.removeprefix("device:") for tag in action.requirements if tag.startswith("device:/dev/")]
    if any(tag.startswith("resources:gpu:") for tag in action.requirements):
        patterns += _GPU_DEVICES
    return tuple(sorted(path for pattern in patterns for path in glob.glob(os.path.normpath(pattern))))


class Runners:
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

    def run(self, spawn: Spawn, sandboxed: bool, keep_failed: bool) -> SpawnResult:
        if not sandboxed:
            self.link_sources()
        with self._lock:
            runner = self._pool if sandboxed else self._local
        return runner.run(spawn, keep_failed)

    def cancel(self) -> None:
        for runner in self._started():
            runner.cancel()

    def close(self) -> None:
        for runner in self._started():
            runner.close()
        for name in ("_pool", "_local"):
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
            _link_all(
                f"{self.exec_root}/external",
                {name: root for name, root in self._repositories.items() if name},
                (),
            )
            self._linked = True

    def _started(self) -> "list[SandboxPool | LocalRunner]":
        return [vars(self)[name] for name in ("_pool", "_local") if name in vars(self)]

    @functools.cached_property
    def _pool(self) -> "SandboxPool":
        from pybuild.execution.sandbox.pool import SandboxPool

        hidden = (self._workspace, os.path.expanduser("~"), self._output_base)
        return SandboxPool(f"{self._output_base}/sandbox", self.exec_root, hidden, self._warn)

    @functools.cached_property
    def _local(self) -> "LocalRunner":
        from pybuild.execution.local import LocalRunner

        return LocalRunner(self.exec_root)


def _link_all(folder: str, links: dict[str, str], kept: tuple[str, ...]) -> None:
    os.makedirs(folder, exist_ok=True)
    for name in os.listdir(folder):
        path = f"{folder}/{name}"
        if name not in kept and not (os.path.islink(path) and os.readlink(path) == links.get(name)):
            remove(path)
    for name, destination in links.items():
        if not os.path.lexists(f"{folder}/{name}"):
            os.symlink(destination, f"{folder}/{name}")
