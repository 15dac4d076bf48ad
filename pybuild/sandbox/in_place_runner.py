"""Runs actions in the execution root itself: for `no-sandbox`, `local` and --spawn_strategy=local."""

import os

from pybuild.sandbox.protocol import Settings
from pybuild.sandbox.worker_pool import WorkerPool
from pybuild.spawn import Spawn, SpawnResult


class InPlaceRunner:
    """The workspace's entries and `external/<repo>` must already be linked into `exec_root`."""

    def __init__(self, exec_root: str) -> None:
        root = os.path.realpath(exec_root)
        settings: Settings = {"isolation": "none", "folder": "", "exec_root": root, "hidden": ()}
        self._workers = WorkerPool(lambda: settings)

    def run(self, spawn: Spawn, keep_failed: bool = False) -> SpawnResult:
        """Several threads may call it at once. A failed action's files stay where they are in any case."""
        return self._workers.run(spawn)

    def cancel(self) -> None:
        """Ends all running actions. The runner stays usable."""
        self._workers.cancel()

    def close(self) -> None:
        self._workers.close()
