"""One command whose inputs are ready, and what came of it."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pybuild.api.action import SpawnAction
from pybuild.api.file import Shape
from pybuild.execution.inputs import Inputs
from pybuild.execution.internal import write_file
from pybuild.execution.keys import Recipe, SharedKey, remote_salt
from pybuild.execution.machine import Machine
from pybuild.execution.options import Step
from pybuild.execution.policy import Policy
from pybuild.execution.reads import NO_READS, Reads
from pybuild.spawn import Input, Spawn
from pybuild.store.content import ActionResult, blob_of_bytes

if TYPE_CHECKING:
    from pybuild.execution.work.folder import Folder


@dataclass
class Command:
    action: SpawnAction
    policy: Policy
    recipe: Recipe
    inputs: Inputs
    key: SharedKey
    machine: Machine
    exec_root: str
    # Where it is noted who gave the result, and when.
    step: Step
    # Nothing may be written.
    dry_run: bool
    # Changes with the files of its persistent worker.
    tools_digest: str
    work: "Folder | None" = None

    @functools.cached_property
    def spawn(self) -> Spawn:
        """Writes its parameter files, so it is made only when the disk cache has no result."""
        action, policy, files = self.action, self.policy, self.inputs.files
        for path, text in self.recipe.get("files", {}).items():
            origin, data = f"{self.exec_root}/{path}", text.encode(errors="surrogateescape")
            blob = blob_of_bytes(data, executable=True) if self.dry_run else write_file(origin, data)
            files = files | {path: Input(blob, origin)}
        outputs = action.written_files
        return Spawn(
            argv=tuple(self.recipe["argv"]),
            env=self.recipe["env"],
            inputs=files,
            installations=tuple(sorted(self.inputs.installations.values())),
            empty_dirs=tuple(sorted(self.inputs.empty_dirs)),
            output_files=tuple(file.path for file in outputs if file.shape is Shape.FILE),
            output_dirs=tuple(file.path for file in outputs if file.is_directory),
            output_links=tuple(file.path for file in outputs if file.is_symlink),
            cwd=action.cwd,
            timeout=action.timeout,
            grace_seconds=action.grace_seconds,
            network=policy.network,
            devices=policy.devices,
            properties=policy.properties,
            salt=remote_salt(policy.keyed),
        )


class Outcome(NamedTuple):
    result: ActionResult
    reads: Reads = NO_READS
    # The outputs that are only remote.
    absent: frozenset[str] = frozenset()
    reusable: bool = True
