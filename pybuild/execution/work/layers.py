"""Reads layers, and lays them over each other."""

import functools
import zlib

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
# 2010-01-01, which is after the time that any source is given.
_FIRST_SECOND = 1_262_304_000
_SECONDS_APART = 1024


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
        # These have the paths of every layer that was read, so a stack may lack any of them.
        self.index = NameIndex()
        self._writers: dict[str, set[str]] = {}
        self._known: dict[str, tuple[File, Content, dict[str, WorkEntry]]] = {}
        self._stack = functools.lru_cache(_STACKS_KEPT)(self._lay)

    def stack(self, layers: Depset) -> Stack:
        """Of a set whose node is done."""
        return self._stack(layers, self._graph.fingerprint_of(layers))

    def entries(self, file: File, content: Content) -> dict[str, WorkEntry]:
        known = self._known.get(file.path)
        if not known or known[0] is not file or (known[1] is not content and known[1] != content):
            known = self._known[file.path] = file, content, self._read(file, content)
            self.index.add(known[2].items())
            for path in (path for path, entry in known[2].items() if entry[0] == layer.FILE):
                self._writers.setdefault(path, set()).add(file.path)
        return known[2]

    def layer_of(self, entry: WorkEntry) -> str:
        """The path of the layer that holds a file."""
        return entry[2][len(self._exec_root) + 1 :].rpartition("/")[0]

    def rivals(self, path: str, layers: Depset) -> tuple[File, File] | None:
        """Two of the layers that differ in a file, although neither was made from the other."""
        if len(writers := self._writers.get(path, ())) < 2:
            return None
        files = (file for file in layers.to_list() if file.path in writers)
        written = {file: self.entries(file, self._graph.content_of(file)).get(path) for file in files}
        digests = {file: entry[1][0] for file, entry in written.items() if entry and entry[0] == layer.FILE}
        if len(set(digests.values())) < 2:
            return None
        *earlier, last = digests
        below = {file.path for file in last.action.work.layers.to_list()}
        return next(((f, last) for f in earlier if f.path not in below and digests[f] != digests[last]), None)

    def _lay(self, layers: Depset, fingerprint: str) -> Stack:
        entries: dict[str, WorkEntry] = {}
        for file in layers.to_list():
            entries |= self.entries(file, self._graph.content_of(file))
        return Stack(entries)

    def _read(self, file: File, content: Content) -> dict[str, WorkEntry]:
        if getattr(file.action, "layer", None) is not file or not isinstance(content, Tree):
            raise UserError(f"{file.short_path} is not a layer", hint="make it with run(layer = ...)")
        blobs = {name: blob for name, blob in content.entries if type(blob) is Blob}
        folder, second, entries = f"{self._exec_root}/{file.path}", _time_of(file), dict[str, WorkEntry]()
        try:
            listed = blobs[layer.LIST]
            data = b"".join(verified(listed, read_chunks(f"{folder}/{layer.LIST}", listed.size)))
            for kind, place, detail in layer.decode(data):
                if kind in (layer.FILE, layer.PROGRAM):
                    facts = (*blobs[detail][:2], kind == layer.PROGRAM, second)
                    entries[place] = layer.FILE, facts, f"{folder}/{detail}"
                else:
                    entries[place] = kind, detail or None, ""
                while kind != layer.REMOVED and (place := place.rpartition("/")[0]) and place not in entries:
                    entries[place] = _FOLDER
        except WrongContent:
            raise InputsChanged([file.path]) from None
        except (KeyError, ValueError):
            raise UserError(f"the layer {file.short_path} is malformed") from None
        return entries


def _time_of(file: File) -> int:
    """Later than the layers below it, for a nested Make. Some programs take files of one time for equal."""
    offset = zlib.crc32(file.path.encode(errors="surrogateescape")) % (_SECONDS_APART // 2) * 2
    return _FIRST_SECOND + _count(file.action.work.layers) * _SECONDS_APART + offset


@functools.lru_cache(_STACKS_KEPT)
def _count(layers: Depset) -> int:
    return len(layers.to_list())
