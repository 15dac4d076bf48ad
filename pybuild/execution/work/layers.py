"""Reads layers, and lays them over each other."""

import functools

from pybuild.api.depset import Depset
from pybuild.api.file import File
from pybuild.errors import UserError
from pybuild.execution.graph import Graph
from pybuild.execution.work.names import NameIndex, digest_of_names
from pybuild.sandbox import layer
from pybuild.sandbox.protocol import WorkEntry
from pybuild.spawn import InputsChanged
from pybuild.store.content import Blob, Content, Tree
from pybuild.store.materialize import WrongContent, read_chunks, verified

_FOLDER: WorkEntry = (layer.FOLDER, None, "")
# The commands of one target have the same layers, and follow each other.
_STACKS_KEPT = 32


class Stack:
    """What some layers come to."""

    def __init__(self, entries: dict[str, WorkEntry]) -> None:
        self.entries = entries

    @functools.cached_property
    def digest(self) -> str:
        return digest_of_names(self.entries.items())


class Layers:
    def __init__(self, graph: Graph, exec_root: str) -> None:
        self._graph = graph
        self._exec_root = exec_root
        # Has the paths of every layer that was read, so a stack may lack any of them.
        self.index = NameIndex()
        self._known: dict[str, tuple[Content, dict[str, WorkEntry]]] = {}
        self._stack = functools.lru_cache(_STACKS_KEPT)(self._lay)

    def stack(self, layers: Depset) -> Stack:
        """Of a set whose node is done."""
        return self._stack(layers, self._graph.fingerprint_of(layers))

    def entries(self, path: str, content: Content) -> dict[str, WorkEntry]:
        """Of the layer at a path of the execution root."""
        known = self._known.get(path)
        if not known or (known[0] is not content and known[0] != content):
            known = self._known[path] = content, self._read(path, content)
            self.index.add(known[1].items())
        return known[1]

    def layer_of(self, entry: WorkEntry) -> str:
        """The path of the layer that holds a file."""
        return entry[2][len(self._exec_root) + 1 :].rpartition("/")[0]

    def _lay(self, layers: Depset, fingerprint: str) -> Stack:
        entries: dict[str, WorkEntry] = {}
        file: File
        for file in layers.to_list():
            entries |= self.entries(file.path, self._graph.content_of(file))
        return Stack(entries)

    def _read(self, path: str, content: Content) -> dict[str, WorkEntry]:
        blobs = (
            {name: blob for name, blob in content.entries if type(blob) is Blob}
            if type(content) is Tree
            else {}
        )
        folder, entries = f"{self._exec_root}/{path}", dict[str, WorkEntry]()
        try:
            listed = blobs[layer.LIST]
            data = b"".join(verified(listed, read_chunks(f"{folder}/{layer.LIST}", listed.size)))
            for kind, place, detail in layer.decode(data):
                if kind in (layer.FILE, layer.PROGRAM):
                    sha256, size, _ = blobs[detail]
                    entries[place] = layer.FILE, (sha256, size, kind == layer.PROGRAM), f"{folder}/{detail}"
                else:
                    entries[place] = kind, detail or None, ""
                while kind != layer.REMOVED and (place := place.rpartition("/")[0]) and place not in entries:
                    entries[place] = _FOLDER
        except WrongContent:
            raise InputsChanged([path]) from None
        except (KeyError, ValueError):
            raise UserError(f"{path} is not a layer", hint="make it with run(layer = ...)") from None
        return entries
