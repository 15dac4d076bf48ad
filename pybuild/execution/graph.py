"""The graph of actions, input sets and sources, and which of them are known to be up to date.

It outlives a build, so that the next one looks only at what has changed since.
"""

import functools
import os
from collections.abc import Collection, Iterator
from typing import Any

import xxhash

from pybuild.api.action import Action, SpawnAction
from pybuild.api.args import Args
from pybuild.api.depset import Depset
from pybuild.api.file import File, Shape
from pybuild.engine.files import Watcher
from pybuild.errors import UserError
from pybuild.execution.disk import output_signature, source_content
from pybuild.execution.journal import Journal
from pybuild.execution.options import TestRun
from pybuild.store.content import Blob, Content


class Node:
    __slots__ = (
        "build",
        "clean",
        "inputs",
        "priority",
        "readers",
        "subject",
        "test",
        "value",
        "visit",
        "waiting",
    )

    def __init__(self, subject: Action | Depset | str) -> None:
        # An action, a set of files, or the absolute path of a source.
        self.subject = subject
        # The action's outputs by path, the set's fingerprint, or the source's content.
        self.value: Any = None
        self.test: TestRun | None = None
        self.clean = False
        self.inputs: list[Node] = []
        # Only nodes that are clean or planned, so that those of replaced targets can be freed.
        self.readers: dict[Node, None] = {}
        self.visit = self.build = self.waiting = 0
        self.priority = 0.0


def content_of(file: File) -> Content:
    """Of a file whose node is done, and that is no part of an installation."""
    content: Content = file.action.node.value[file.path] if file.action else file.node.value
    return content


def token(content: Content) -> str:
    """A short text that differs for different content."""
    if type(content) is Blob:
        return content.sha256 + "x" * content.executable
    return xxhash.xxh3_128_hexdigest(ascii(content).encode())


def fingerprint(files: Depset) -> str:
    """Of a set whose members are done. Shared parts are hashed once, so deep sets cost no more than flat."""
    parts = []
    for child in files.children:
        if type(child) is Depset:
            parts.append(child.node.value if child.children else "")
        else:
            parts += (child.path, child.installation.identity if child.installation else "")
            if child.action or not child.installation:
                parts.append(token(content_of(child)))
            # A runfiles tree holds only links, so what they lead to counts as well.
            if child.shape is Shape.RUNFILES and child.action.required:
                parts.append(child.action.required.node.value)
    return xxhash.xxh3_128_hexdigest("\0".join(parts).encode(errors="surrogateescape"))


class Graph:
    def __init__(self, exec_root: str, journal: Journal, watcher: Watcher) -> None:
        self._exec_root = exec_root
        self._journal = journal
        self._watcher = watcher
        self._sources: dict[str, Node] = {}
        # The action that made each output last. Another configuration's action may have the same path.
        self.makers: dict[str, Node] = {}
        # The folders that hold outputs. None of them is an output itself.
        self._output_folders: set[str] = set()
        self._watched: dict[str, tuple[Node, ...]] = {}
        self._build = self._visit = 0
        # How many times a clean node has been found to be out of date.
        self.invalidations = 0

    def source_content(self, node: Node) -> Content:
        assert isinstance(node.subject, str)
        return source_content(node.subject, self._journal, functools.partial(self._watch, node))

    def signature(self, node: Node, path: str) -> Any:
        return output_signature(f"{self._exec_root}/{path}", functools.partial(self._watch, node))

    def is_intact(self, node: Node, outputs: tuple[tuple[str, Any, Any], ...]) -> bool:
        return all(known is None or self.signature(node, path) == known for path, _, known in outputs)

    def source(self, origin: str) -> Node | None:
        return self._sources.get(origin)

    def refresh(self, changed: Collection[str] | None) -> None:
        """Looks again at the files that may have changed; at all of them for None."""
        paths = self._watched if changed is None else changed
        for node in {node for path in paths for node in self._watched.get(path, ())}:
            if node.clean and not self._still_holds(node):
                self.invalidate(node)

    def invalidate_actions(self) -> None:
        for node in list(self.makers.values()):
            self.invalidate(node)
        self.makers.clear()
        self._output_folders.clear()

    def invalidate(self, node: Node) -> None:
        pending = [node]
        for stale in pending:
            if stale.clean:
                self.invalidations += 1
                stale.clean = False
                pending += stale.readers
                self.unlink(stale)

    def unlink(self, node: Node) -> None:
        for source in node.inputs:
            source.readers.pop(node, None)

    def begin_build(self) -> None:
        self._build += 1

    def plan(self, roots: list[Node]) -> list[Node]:
        """The nodes that must be looked at to bring the roots up to date, each after its inputs."""
        while True:
            # Claiming an output may put a clean node out of date behind the walk.
            before = self.invalidations
            planned = list(self._walk(roots))
            if before == self.invalidations:
                break
        for node in planned:
            node.waiting = 0
            for source in node.inputs:
                source.readers[node] = None
                node.waiting += not source.clean
        return planned

    def nodes_of(self, children: Collection[File | Depset]) -> list[Node]:
        nodes: dict[Node, None] = {}
        for child in children:
            subject: Any = child
            if type(child) is Depset:
                if not child.children:
                    continue
            elif subject.action:
                subject = subject.action
            elif subject.installation:
                continue
            elif subject.node is None:
                subject.node = self._sources.setdefault(subject.origin, Node(subject.origin))
            if subject.node is None:
                subject.node = Node(subject)
            nodes[subject.node] = None
        return list(nodes)

    def _watch(self, node: Node, path: str, listing: bool) -> None:
        self._watcher.watch(path, listing)
        watching = self._watched.get(path, ())
        if node not in watching:
            self._watched[path] = (
                *(other for other in watching if other.clean or type(other.subject) is str),
                node,
            )

    def _still_holds(self, node: Node) -> bool:
        if isinstance(node.subject, Action):
            record = self._journal.record(node.subject.path)
            return record is not None and self.is_intact(node, record.outputs)
        try:
            return bool(self.source_content(node) == node.value)
        except UserError:
            return False

    def _walk(self, roots: list[Node]) -> Iterator[Node]:
        self._visit = visit = self._visit + 1
        path: list[Node] = []
        walk = [iter(roots)]
        while walk:
            for node in walk[-1]:
                if node.clean:
                    continue
                if node.visit != visit:
                    node.visit, node.waiting = visit, -1
                    self._find_inputs(node)
                    path.append(node)
                    walk.append(iter(node.inputs))
                    break
                if node.waiting < 0:
                    cycle = [
                        n.subject.description
                        for n in path[path.index(node) :]
                        if isinstance(n.subject, Action)
                    ]
                    raise UserError("these actions need each other's outputs:\n  " + "\n  ".join(cycle))
            else:
                walk.pop()
                if path:
                    path[-1].waiting = 0
                    yield path.pop()

    def _find_inputs(self, node: Node) -> None:
        subject = node.subject
        if isinstance(subject, Depset):
            node.inputs = node.inputs or self.nodes_of(subject.children)
        elif isinstance(subject, Action):
            twin = self._claim(node, subject)
            node.inputs = self.nodes_of((subject.required, subject.prunable)) + ([twin] if twin else [])

    def _claim(self, node: Node, action: Action) -> Node | None:
        """Makes the action its outputs' maker, unless this build has an identical one, which it gives."""
        for file in action.output_files:
            other = self.makers.get(file.path)
            if other is not None and other is not node:
                assert isinstance(other.subject, Action)
                if other.build != self._build:
                    self.invalidate(other)
                elif _identity(other.subject) == _identity(action):
                    return other
                else:
                    raise _conflict(f"both make {file.short_path}, in different ways", other, node)
        node.build = self._build
        for file in action.output_files:
            self._claim_folders(node, file.path)
            self.makers[file.path] = node
        return None

    def _claim_folders(self, node: Node, path: str) -> None:
        if path in self._output_folders:
            for inner in [inner for inner in self.makers if inner.startswith(path + "/")]:
                self._displace(inner, path, node)
            self._output_folders = {f for f in self._output_folders if not f"{f}/".startswith(path + "/")}
        folders = []
        while (path := path.rpartition("/")[0]) and path not in self._output_folders:
            folders.append(path)
        for folder in reversed(folders):
            if folder in self.makers:
                self._displace(folder, folder, node)
            # An earlier build's link would lead the output to somewhere else, perhaps among the sources.
            if os.path.islink(f"{self._exec_root}/{folder}"):
                os.unlink(f"{self._exec_root}/{folder}")
            self._output_folders.add(folder)

    def _displace(self, output: str, outer: str, node: Node) -> None:
        if self.makers[output].build == self._build:
            raise _conflict(f"make {outer} and a file inside it", self.makers[output], node)
        self.invalidate(self.makers.pop(output))


def _identity(action: Action) -> tuple[Any, ...]:
    inputs = sorted(file.path for file in action.inputs.to_list())
    target, runfiles = getattr(action, "target", None), getattr(action, "runfiles", None)
    return (
        (type(action), action.argv, action.env, action.content, action.substitutions),
        (inputs, [file.path for file in action.output_files], getattr(target, "path", target)),
        getattr(action, "requirements", None),
        [(args.file_content(None), args.mappers()) for args in _args_of(action)],
        runfiles and {path: file.path for path, file in runfiles.layout().items()},
    )


def _args_of(action: Action) -> list[Args]:
    parts = action.arguments if isinstance(action, SpawnAction) else [getattr(action, "text", None)]
    return [part for part in parts if isinstance(part, Args)]


def _conflict(problem: str, *nodes: Node) -> UserError:
    owners = [str(node.subject.owner) for node in nodes if isinstance(node.subject, Action)]
    return UserError(
        f"actions of {' and '.join(dict.fromkeys(owners))} {problem}", hint="rename one of the outputs"
    )
