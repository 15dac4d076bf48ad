"""All work folders of a workspace, from one build to the next."""

import os
import sys
from collections.abc import Callable, Collection

from pybuild.api.action import SpawnAction
from pybuild.api.label import Label
from pybuild.api.work_folder import WorkFolder
from pybuild.engine.files import Watcher
from pybuild.errors import UserError
from pybuild.execution.graph import Graph, Node
from pybuild.execution.host import Places
from pybuild.execution.journal import Journal
from pybuild.execution.reads import Reads
from pybuild.execution.work.folder import Folder
from pybuild.execution.work.layers import Layers
from pybuild.execution.work.listing import Selection
from pybuild.execution.work.sources import Sources
from pybuild.repositories.catalog import OUTPUT_LINKS


class Folders:
    def __init__(
        self,
        graph: Graph,
        journal: Journal,
        watcher: Watcher,
        places: Places,
        path_of: Callable[[Label], str],
    ) -> None:
        self._graph = graph
        self._journal = journal
        self._watcher = watcher
        self._places = places
        self._path_of = path_of
        self._layers = Layers(graph, f"{places.output_base}/execroot")
        self._sources: dict[Selection, Sources] = {}
        # The sources that each node has read.
        self._readers: dict[Selection, dict[Node, tuple[str, ...]]] = {}
        # Where each label led when it was last asked, and the link by which it did.
        self._roots: dict[Label, tuple[str, str]] = {}
        self._private: frozenset[str] = frozenset()

    def begin_build(self, blocked: tuple[str, ...]) -> None:
        """`blocked` has real paths that no command may see, such as the disk cache."""
        links = (f"{self._places.workspace}/{name}" for name in OUTPUT_LINKS)
        private = frozenset((self._places.cache_dir, *links, *blocked))
        has_moved = any(self._locate(label) != place for label, place in self._roots.items())
        if has_moved or private != self._private:
            for selection in list(self._sources):
                self._forget(selection)
            self._private, self._roots = private, {}

    def of(self, action: SpawnAction) -> Folder:
        assert action.work
        selection = self._selection(action.work)
        if selection not in self._sources:
            self._sources[selection] = Sources(selection, self._journal, self._watcher)
            self._readers[selection] = {}
        return Folder(action, self._sources[selection], self._layers, self._places.workspace)

    def note_reader(self, node: Node, folder: Folder, reads: Reads) -> None:
        self._readers[self._selection(folder.declared)][node] = tuple(map(sys.intern, reads.work or ()))

    def refresh(self, changed: Collection[str] | None) -> bool:
        """Whether any source has changed that a command has read, even one that then failed."""
        has_changed = False
        for selection, sources in list(self._sources.items()):
            try:
                edited, names_differ = sources.refresh(changed)
            except UserError:
                # The build that needs them says what is wrong.
                self._forget(selection)
                has_changed = True
                continue
            readers = self._readers[selection]
            if edited or names_differ:
                has_changed = True
                for node in [
                    node for node, read in readers.items() if names_differ or not edited.isdisjoint(read)
                ]:
                    self._graph.invalidate(node)
                    del readers[node]
        return has_changed

    def _selection(self, work: WorkFolder) -> Selection:
        if work.sources not in self._roots:
            self._roots[work.sources] = self._locate(work.sources)
        return Selection(self._roots[work.sources][1], work.exclude, work.exclude_holding, self._private)

    def _locate(self, label: Label) -> tuple[str, str]:
        path = self._path_of(label)
        return path, os.path.realpath(path)

    def _forget(self, selection: Selection) -> None:
        del self._sources[selection]
        for node in self._readers.pop(selection):
            self._graph.invalidate(node)
