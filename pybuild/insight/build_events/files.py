"""Outputs, as sets that share their parts as the depsets do."""

import os
from collections.abc import Iterator
from urllib.parse import quote

from pybuild.api.depset import Depset
from pybuild.api.file import File, Shape
from pybuild.execution.graph import CLEAN, Graph
from pybuild.insight.build_events.writer import Message, Writer, int64
from pybuild.remote.options import RemoteOptions
from pybuild.store.content import Blob, Content, Link, Tree


def uri(path: str) -> str:
    return f"file://{quote(os.fsencode(path))}"


def local_file(name: str, path: str) -> Message:
    return {"name": name, "uri": uri(path)}


class NamedSets:
    def __init__(self, writer: Writer, graph: Graph, exec_root: str, remote: RemoteOptions) -> None:
        self._writer = writer
        self._graph = graph
        self._exec_root = exec_root
        self._ids: dict[Depset, Message] = {}
        self._server = _byte_stream(remote)

    def posted(self, top: Depset) -> Message:
        """The id of a set whose files are made. Its parts come first, however deep they lie."""
        pending = [top]
        while pending:
            files = pending[-1]
            parts = [child for child in files.children if type(child) is Depset and child.children]
            if waiting := [part for part in parts if part not in self._ids]:
                pending += waiting
            elif pending.pop() not in self._ids:
                own = dict.fromkeys(child for child in files.children if type(child) is not Depset)
                payload = {
                    "files": [entry for file in own for entry in self._entries(file)],
                    "fileSets": [self._ids[part] for part in dict.fromkeys(parts)],
                }
                self._ids[files] = {"id": str(len(self._ids))}
                self._writer.post({"namedSet": self._ids[files]}, namedSetOfFiles=payload)
        return self._ids[top]

    def _entries(self, file: File) -> Iterator[Message]:
        """A directory stands for the files in it."""
        if file.shape is Shape.RUNFILES:
            return
        node = self._graph.node_of(file)
        content = self._graph.content_of(file) if node and node.state is CLEAN else None
        name = file.path.removeprefix(f"{file.root_path}/")
        path, prefix = file.on_disk(self._exec_root), file.root_path.split("/") if file.root_path else []
        if isinstance(content, Tree):
            for inner, part in content.entries:
                yield self._entry(f"{name}/{inner}", f"{path}/{inner}", prefix, part)
        else:
            yield self._entry(name, path, prefix, content)

    def _entry(self, name: str, path: str, prefix: list[str], content: Content | None) -> Message:
        if isinstance(content, Link):
            return {"name": name, "pathPrefix": prefix, "symlinkTargetPath": content.target}
        entry = local_file(name, path) | {"pathPrefix": prefix}
        if isinstance(content, Blob):
            entry |= {"digest": content.sha256, "length": int64(content.size)}
            if self._server and not os.path.exists(path):
                entry["uri"] = f"{self._server}/blobs/{content.sha256}/{content.size}"
        return entry


def _byte_stream(remote: RemoteOptions) -> str:
    """Where the outputs that were not downloaded are, if the protocol has a name for that."""
    scheme, _, rest = (remote.remote_cache or remote.remote_executor).rpartition("://")
    if not rest or scheme.startswith("http") or rest.startswith(("unix:", "/")):
        return ""
    return f"bytestream://{rest.rpartition('@')[2].rstrip('/')}/{remote.remote_instance_name}".rstrip("/")
