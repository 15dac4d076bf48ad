"""One command's work folder: the sources with its layers over them, and the part of that in its key."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator

from pybuild.api.action import SpawnAction
from pybuild.execution.reads import Reads
from pybuild.execution.scanning import Text
from pybuild.execution.work.git import is_in_git
from pybuild.execution.work.layers import Layers, Stack
from pybuild.execution.work.names import digest_of_names, outline
from pybuild.execution.work.sources import Sources
from pybuild.sandbox.layer import FILE, LINK, REMOVED, SOURCE, SOURCES, WORK_FOLDER
from pybuild.sandbox.protocol import WorkEntry
from pybuild.sandbox.relocation import ANY_ROOT
from pybuild.spawn import WorkFiles
from pybuild.store.content import Blob, token

# The work folder, as commands and their results spell it.
ABSOLUTE = re.compile(f"{ANY_ROOT}/{WORK_FOLDER}/")
NOTHING: WorkEntry = ("", None, "")
_MOST_LINKS = 40
_NO_LAYERS = Stack({})


class Folder:
    def __init__(self, action: SpawnAction, sources: Sources, layers: Layers, workspace: str) -> None:
        assert action.work
        self._action = action
        self.declared = action.work
        self.sources = sources
        self.layers = layers
        self._workspace = workspace
        self._tokens: dict[tuple[Reads, int], dict[str, str]] = {}

    def read_layers(self) -> None:
        """Before anything but `sources_digest`. Raises InputsChanged."""
        self.stack = self.layers.stack(self.declared.layers)

    def files(self) -> WorkFiles:
        sources, layer = self.sources, self._action.layer
        entries = sources.listing.entries, self.stack.entries
        return WorkFiles(
            sources.root, *entries, sources.listing.shown, self.declared.outputs, layer.path if layer else ""
        )

    def entry(self, path: str) -> WorkEntry | None:
        return _entry(self.stack, self.sources, path)

    def text(self, path: str) -> Text | None:
        """None unless it is a file."""
        kind, detail, origin = self.entry(path) or NOTHING
        if kind == SOURCE and (content := self.sources.content(path)):
            return Text(self.sources.origin(path), content)
        return Text(origin, Blob(*detail[:3])) if kind == FILE else None

    def named(self, codes: set[int]) -> Iterator[str]:
        """The paths that have one of these `name_code`s."""
        indexes = (self.layers.index, self.sources.listing.index) if codes else ()
        return (path for index in indexes for path in index.named(codes) if self.entry(path))

    def links(self) -> Iterator[tuple[str, str | None]]:
        """Each with the path that it leads to in the end; None if that is outside."""
        for path in self.layers.index.links | self.sources.listing.index.links:
            if (entry := self.entry(path)) and entry[0] == LINK:
                yield path, self.resolve(path)

    def resolve(self, path: str, passed: set[str] | None = None) -> str | None:
        """Follows links, and adds each path on the way to `passed`. None if it leads outside."""
        resolved, names, followed = list[str](), path.split("/")[::-1], 0
        while names:
            name = names.pop()
            if name == "..":
                if not resolved:
                    return None
                resolved.pop()
            elif name not in ("", "."):
                resolved.append(name)
                if passed is not None:
                    passed.add("/".join(resolved))
                if (entry := self.entry("/".join(resolved))) and entry[0] == LINK:
                    inside, followed = ABSOLUTE.match(entry[1]), followed + 1
                    if followed > _MOST_LINKS or (entry[1].startswith("/") and not inside):
                        return None
                    resolved = [] if inside else resolved[:-1]
                    names += entry[1][inside.end() if inside else 0 :].split("/")[::-1]
        return "/".join(resolved)

    def tokens(self, reads: Reads) -> dict[str, str]:
        """What stands for each path that was read, and for each that could be found in place of one."""
        if (asked := (reads, self.sources.version)) not in self._tokens:
            self._tokens[asked] = _tokens(self.stack, self.layers, self.sources, reads)
        return self._tokens[asked]

    def sources_digest(self, reads: Reads) -> str:
        """Covers all that `tokens` takes from the sources, and needs no layer."""
        tokens = _tokens(_NO_LAYERS, self.layers, self.sources, reads)
        return hashlib.sha256(json.dumps(tokens).encode()).hexdigest()

    def explained(self, reads: Reads) -> dict[str, str]:
        """The tokens, under the names that a user knows. A generated file lies in its maker's output."""
        root, named = self.sources.root, {}
        shown = (
            os.path.relpath(root, self._workspace)
            if f"{root}/".startswith(f"{self._workspace}/")
            else SOURCES
        )
        for path, value in self.tokens(reads).items():
            if (entry := self.stack.entries.get(path)) and entry[0] == FILE:
                path = f"{self.layers.layer_of(entry)}/{path}"
            elif path.startswith(f"{SOURCES}/"):
                path = (shown + path[len(SOURCES) :]).removeprefix("./") or "./"
            if value:
                named[path] = value
        return named

    def real_path(self, path: str) -> str | None:
        """Where an editor finds it."""
        entry = self.entry(path)
        if entry and entry[0] == FILE:
            return entry[2]
        return self.sources.origin(path) if f"{path}/".startswith(f"{SOURCES}/") else None


def _entry(stack: Stack, sources: Sources, path: str) -> WorkEntry | None:
    entry = stack.entries.get(path) or sources.listing.entries.get(path)
    return None if entry and entry[0] == REMOVED else entry


def _tokens(stack: Stack, layers: Layers, sources: Sources, reads: Reads) -> dict[str, str]:
    if reads.work is None:
        return {}
    listing, tokens = sources.listing, {}
    indexes = (listing.index, layers.index) if stack.entries else (listing.index,)

    def present(paths: Iterable[str]) -> Iterator[tuple[str, WorkEntry]]:
        return ((path, entry) for path in paths if (entry := _entry(stack, sources, path)))

    if (codes := reads.sought_codes()) is None:
        tokens["the list of sources"], tokens["the list of generated files"] = listing.digest, stack.digest
    else:
        namesakes = [path for index in indexes for path in index.named(codes)]
        # A link may lead to a folder, and so put files of any name below its own.
        if links := [path for index in indexes for path in index.links]:
            folders = set("/".join({path.rpartition("/")[0] for path in reads.work}).split("/"))
            namesakes += (path for path in links if path.rpartition("/")[2] in folders)
        tokens = {path: outline(entry) for path, entry in present(namesakes)}
    for path in reads.work:
        if is_in_git(path):
            tokens["the list of Git's files"] = listing.git_digest
        if path.endswith("/"):
            children = {child for index in indexes for child in index.children.get(path[:-1], ())}
            tokens[path] = digest_of_names(present(children))
            continue
        kind, detail, _ = _entry(stack, sources, path) or NOTHING
        if kind == SOURCE:
            content = sources.content(path)
            tokens[path] = token(content) if content else ""
        else:
            tokens[path] = (
                token(Blob(*detail[:3])) if kind == FILE else f"-> {detail}" if kind == LINK else kind
            )
    return dict(sorted(tokens.items()))
