"""What a worker does before and after a command that has a work folder."""

from __future__ import annotations

import os

from pybuild.sandbox import layer
from pybuild.sandbox.files import is_within, parent_of
from pybuild.sandbox.relocation import Relocation
from pybuild.sandbox.work_tree import WorkTree
from pybuild.store.removal import remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import Ending, Request, Settings


class Work:
    def __init__(self, settings: Settings, root: str) -> None:
        self._root = root
        self._relocation = Relocation(root) if settings["isolation"] == "plain" else None
        self.tree = WorkTree(f"{root}/{layer.WORK_FOLDER}", settings, self._relocation)

    def prepare(self, request: Request, will_run: bool) -> list[str]:
        """Returns the files whose origin no longer holds their content, by their paths in the sandbox."""
        work, cwd = request["work"], request["command"]["cwd"]
        assert work
        lost = self.tree.stage(work)
        if will_run and not lost:
            inner = cwd[len(layer.WORK_FOLDER) + 1 :] if is_within(cwd, layer.WORK_FOLDER) else ""
            self.tree.begin([inner, *map(parent_of, work["outputs"])])
        if self._relocation:
            request["command"] = self._relocation.command(request["command"])
        return [f"{layer.WORK_FOLDER}/{path}" for path in lost]

    def conclude(self, request: Request, ending: Ending) -> None:
        work = request["work"]
        assert work
        ending["work_opened"], ending["work_sources"] = self.tree.notice()
        folder = f"{self._root}/{work['layer']}"
        # Through a link in the folder's place, a command could have the worker write anywhere.
        if work["layer"] and not ending["exit_code"] and os.path.realpath(folder) == folder:
            remove(folder)
            os.makedirs(folder)
            self.tree.keep_changes(folder)
        if self._relocation:
            ending["log"] = self._relocation.bytes_for_all(ending["log"])
            for path in (*request["output_files"], *request["output_dirs"]):
                self._relocation.output_for_all(f"{self._root}/{path}")
