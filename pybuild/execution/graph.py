"""The graph of actions, input sets and sources, and which of them are known to be up to date.

It outlives a build, so that the next one looks only at what has changed since.
"""

import functools
import os
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from typing import Any

import xxhash

from pybuild.analysis.workspace_status import VOLATILE_PATH, volatile_fingerprint
from pybuild.api.action import Action
from pybuild.api.depset import Depset
from pybuild.api.file import File, Shape
from pybuild.engine.files import Watcher
from pybuild.engine.readers import Readers, with_reader, without_reader
from pybuild.errors import UserError
from pybuild.execution.disk import Source, SourceReader, output_signature
from pybuild.execution.journal import Journal
from pybuild.execution.output_claims import OutputClaims
from pybuild.store.content import Content, token

# An action, a set of files, or the absolute path of a source.
Subject = Action | Depset | str


class State(Enum):
    STALE = "must be looked at before it is used"
    VISITING = "its inputs are being planned"
    PLANNED = "waits for its inputs, or is being dealt with"
    CLEAN = "up to date"
    FAILED = "has failed in this build"


STALE, VISITING, PLANNED, CLEAN, FAILED = State


class Node:
    __slots__ = ("inputs", "priority", "readers", "state", "subject", "value", "waiting")

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.state = STALE
        # The action's outputs by path, the set's fingerprint, or the `Source`.
        self.value: Any = None
        self.inputs: tuple[Node, ...] = ()
        # Only nodes that are clean or planned.
        self.readers: Readers[Node] = ()
        # How many of a planned node's inputs are not clean.
        self.waiting = 0
        self.priority = 0.0


class Graph:
    def __init__(self, exec_root: str, journal: Journal, watcher: Watcher) -> None:
        self._exec_root = exec_root
        self._journal = journal
        self._watcher = watcher
        self._sources = SourceReader(journal, watcher.doubt)
        self.nodes: dict[Subject, Node] = {}
        self.claims = OutputClaims(exec_root, lambda action: self.invalidate(self.nodes[action]))
        self._watched: dict[str, tuple[Node, ...]] = {}
        # The most nodes that one request is known to need.
        self._most_needed = 0
        # How many times a clean node has been found to be out of date.
        self.invalidations = 0

    def node_of(self, file: File) -> Node | None:
        return self.nodes.get(file.action or file.origin)

    def maker_of(self, path: str) -> Node | None:
        action = self.claims.makers.get(path)
        return self.nodes[action] if action else None

    def content_of(self, file: File) -> Content:
        """Of a file whose node is done, and that is no part of an installation."""
        content: Content = (
            self.nodes[file.action].value[file.path] if file.action else self.nodes[file.origin].value.content
        )
        return content

    def fingerprint_of(self, files: Depset) -> str:
        """Of a set whose node is done."""
        return self.nodes[files].value if files.children else ""

    def compute_fingerprint(self, files: Depset) -> str:
        """Of a set whose members are done. Shared parts are hashed once, so depth costs nothing."""
        parts = []
        for child in files.children:
            if type(child) is Depset:
                parts.append(self.fingerprint_of(child))
                continue
            parts += (child.path, child.installation.identity if child.installation else "")
            if child.action:
                parts.append(token(self.content_of(child)))
            elif child.path == VOLATILE_PATH:
                parts.append(volatile_fingerprint(self._exec_root))
            elif not child.installation:
                source: Source = self.nodes[child.origin].value
                parts += (token(source.content), *source.real_paths)
            # A runfiles tree holds only links, so what they lead to counts as well.
            if child.shape is Shape.RUNFILES:
                parts.append(self.fingerprint_of(child.action.required))
        return xxhash.xxh3_128_hexdigest("\0".join(parts).encode(errors="surrogateescape"))

    def read_source(self, node: Node) -> Source:
        assert isinstance(node.subject, str)
        return self._sources.read(node.subject, functools.partial(self._watch, node))

    def real_path(self, origin: str) -> str:
        return origin if origin.startswith(self._exec_root) else self._sources.real_path(origin)

    def signature(self, node: Node, path: str) -> Any:
        return output_signature(f"{self._exec_root}/{path}", functools.partial(self._watch, node))

    def is_intact(self, node: Node, outputs: tuple[tuple[str, Any, Any], ...]) -> bool:
        return all(known is None or self.signature(node, path) == known for path, _, known in outputs)

    def refresh(self, changed: Collection[str] | None) -> None:
        """Looks again at the files that may have changed; at all of them for None."""
        self._sources = SourceReader(self._journal, self._watcher.doubt)
        paths = self._watched if changed is None else changed
        for node in {node for path in paths for node in self._watched.get(path, ())}:
            if node.state is CLEAN and not self._still_holds(node):
                self.invalidate(node)

    def invalidate_actions(self) -> None:
        for action in self.claims.makers.values():
            self.invalidate(self.nodes[action])
        self.claims.clear()

    def invalidate(self, node: Node) -> None:
        pending = [node]
        for stale in pending:
            if stale.state is CLEAN:
                self.invalidations += 1
                pending += stale.readers
                self.reset(stale)

    def reset(self, node: Node) -> None:
        """For a node that no clean one reads."""
        node.state = STALE
        for source in node.inputs:
            source.readers = without_reader(source.readers, node)

    def plan(self, roots: Sequence[Node]) -> list[Node]:
        """The nodes that must be looked at to bring the roots up to date, each after its inputs."""
        while True:
            # Claiming an output may put a clean node out of date behind the walk.
            before = self.invalidations
            planned = self._walk(roots)
            if before == self.invalidations:
                break
            for node in planned:
                node.state = STALE
        for node in planned:
            node.waiting = 0
            for source in node.inputs:
                source.readers = with_reader(source.readers, node)
                node.waiting += source.state is not CLEAN
        self._most_needed = max(self._most_needed, len(planned))
        return planned

    def nodes_of(self, children: Iterable[File | Depset]) -> tuple[Node, ...]:
        found: dict[Node, None] = {}
        for child in children:
            subject: Subject
            if isinstance(child, Depset):
                if not child.children:
                    continue
                subject = child
            elif child.action or not child.installation:
                subject = child.action or child.origin
            else:
                continue
            node = self.nodes.get(subject)
            if node is None:
                node = self.nodes[subject] = Node(subject)
            found[node] = None
        return tuple(found)

    def forget_unneeded(self, roots: Sequence[Node]) -> None:
        """Frees the nodes of replaced targets, once they may be the greater part of the graph."""
        if len(self.nodes) <= 2 * self._most_needed + 1000:
            return
        needed = _reachable(roots)
        for node in self.nodes.values():
            if node not in needed:
                self.reset(node)
        self.nodes = {node.subject: node for node in needed}
        self.claims.keep_only(self.nodes.__contains__)
        watched = ((path, tuple(filter(needed.__contains__, nodes))) for path, nodes in self._watched.items())
        self._watched = {path: nodes for path, nodes in watched if nodes}
        self._most_needed = max(self._most_needed, len(needed))

    def _watch(self, node: Node, path: str, listing: bool) -> os.stat_result:
        watching = self._watched.get(path)
        if watching is None:
            self._watched[path] = (node,)
        elif node not in watching:
            others = (other for other in watching if other.state is CLEAN or type(other.subject) is str)
            self._watched[path] = (*others, node)
        if listing:
            self._watcher.watch(path, listing)
        return self._watcher.lstat(path)

    def _still_holds(self, node: Node) -> bool:
        if isinstance(node.subject, Action):
            record = self._journal.record(node.subject.path)
            return record is not None and self.is_intact(node, record.outputs)
        try:
            return bool(self.read_source(node) == node.value)
        except UserError:
            return False

    def _walk(self, roots: Sequence[Node]) -> list[Node]:
        planned: list[Node] = []
        path: list[Node] = []
        walk = [iter(roots)]
        try:
            while walk:
                for node in walk[-1]:
                    if node.state is STALE:
                        node.state = VISITING
                        path.append(node)
                        self._find_inputs(node)
                        walk.append(iter(node.inputs))
                        break
                    if node.state is VISITING:
                        raise _cycle(path[path.index(node) :])
                else:
                    walk.pop()
                    if path:
                        path[-1].state = PLANNED
                        planned.append(path.pop())
        except BaseException:
            for node in (*planned, *path):
                node.state = STALE
            raise
        return planned

    def _find_inputs(self, node: Node) -> None:
        subject = node.subject
        if isinstance(subject, Depset):
            node.inputs = node.inputs or self.nodes_of(subject.children)
        elif isinstance(subject, Action):
            twin = self.claims.claim(subject)
            node.inputs = self.nodes_of((subject.required, subject.prunable))
            if twin:
                node.inputs += (self.nodes[twin],)


def _reachable(roots: Sequence[Node]) -> set[Node]:
    """The roots and all that they read."""
    pending, seen = list(roots), set(roots)
    for node in pending:
        pending += (source for source in node.inputs if source not in seen)
        seen.update(node.inputs)
    return seen


def _cycle(nodes: list[Node]) -> UserError:
    names = [node.subject.description for node in nodes if isinstance(node.subject, Action)]
    return UserError("these actions need each other's outputs:\n  " + "\n  ".join(names))
