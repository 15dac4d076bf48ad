"""The actions that pybuild performs itself, with no command."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pybuild.api.action import (
    Action,
    ReportAction,
    RunfilesAction,
    SymlinkAction,
    TemplateAction,
    WriteAction,
)
from pybuild.api.file import MAIN_RUNFILES, File
from pybuild.errors import UserError
from pybuild.execution.graph import Graph
from pybuild.execution.inputs import real_file
from pybuild.execution.keys import Recipe
from pybuild.execution.runfiles import REPO_MAPPING, free_names, lay_out
from pybuild.spawn import InputsChanged
from pybuild.store import seal
from pybuild.store.content import ActionResult, Blob, Content, Link, Tree, blob_of_bytes
from pybuild.store.materialize import BlobReader, WrongContent, blobs_in, materialize, read_chunks, verified

# Gives a report's content in each of its formats.
Reporter = Callable[[ReportAction], dict[str, bytes]]


def as_executable(content: Any) -> Any:
    """Every generated file is executable, as in Bazel, whose rules rely on it."""
    if isinstance(content, Tree):
        return Tree(tuple((path, as_executable(entry)) for path, entry in content.entries))
    return content._replace(executable=True) if isinstance(content, Blob) else content


def make_executable(result: ActionResult, exec_root: str | None) -> ActionResult:
    """With an execution root, the files there too."""
    for path, content in result.outputs.items() if exec_root else ():
        for suffix, blob in blobs_in(content):
            file = f"{exec_root}/{path}{suffix}"
            # An output that is only remote gets its mode when it comes down.
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                if not blob.executable and not os.path.islink(file):
                    os.chmod(file, 0o555)
    return result._replace(outputs={path: as_executable(content) for path, content in result.outputs.items()})


def write_file(path: str, data: bytes) -> Blob:
    blob = blob_of_bytes(data, executable=True)
    materialize(path, blob, lambda _: [data])
    return blob


@dataclass(frozen=True, slots=True)
class InternalActions:
    graph: Graph
    exec_root: str
    reporter: Reporter
    # Work out what each output would hold, and write none.
    dry_run: bool

    def perform(self, action: Action, recipe: Recipe) -> dict[str, Content]:
        content: Content
        match action:
            case WriteAction():
                content = self._write(action.path, recipe["content"].encode(errors="surrogateescape"))
            case TemplateAction():
                content = self._write(action.path, action.fill(self._read(action.template)))
            case SymlinkAction():
                content = self._symlink(action)
            case RunfilesAction():
                content = self._runfiles(action)
            case _:
                assert isinstance(action, ReportAction)
                reports = self.reporter(action)
                files = zip(action.output_files, action.formats, strict=True)
                return {file.path: self._write(file.path, reports[name]) for file, name in files}
        return {action.path: content}

    def _put(self, path: str, content: Content, read: BlobReader = lambda _: ()) -> Content:
        if not self.dry_run:
            materialize(f"{self.exec_root}/{path}", content, read)
        return content

    def _write(self, path: str, data: bytes) -> Content:
        return self._put(path, blob_of_bytes(data, executable=True), lambda _: [data])

    def _read(self, file: File) -> bytes:
        if file.installation:
            if file.installation.relocatable:
                seal.verify(file.installation.path)
            with open(file.on_disk(self.exec_root), "rb") as installed:
                return installed.read()
        blob = self.graph.content_of(file)
        if not isinstance(blob, Blob):
            raise UserError(f"the template {file.short_path} is not a file")
        try:
            return b"".join(verified(blob, read_chunks(file.on_disk(self.exec_root), blob.size)))
        except WrongContent:
            raise InputsChanged([file.path]) from None

    def _symlink(self, action: SymlinkAction) -> Content:
        """To the actions that read it, a link to a file has that file's content."""
        target, output = action.target, action.output_files[0]
        if isinstance(target, str):
            return self._put(action.path, Link(target))
        if target.installation:
            return self._put(action.path, Link(target.on_disk(self.exec_root)))
        content = self.graph.content_of(target)
        if action.executable and target.is_source and isinstance(content, Blob) and not content.executable:
            raise UserError(f"{target.short_path} is not executable", hint="chmod +x it")
        if real_file(output, self.graph) is not output:
            self._put(action.path, Link(target.origin or os.path.relpath(target.path, output.dirname)))
            return content
        origin = target.on_disk(self.exec_root)
        try:
            return self._put(action.path, as_executable(content), lambda blob: read_chunks(origin, blob.size))
        except WrongContent:
            raise InputsChanged([target.path]) from None

    def _runfiles(self, action: RunfilesAction) -> Content:
        links = lay_out(action, self.graph, self.exec_root).links
        links |= free_names(action, links)
        entries: dict[str, Blob | Link] = {name: Link(destination) for name, destination in links.items()}
        if mapping := action.repo_mapping:
            entries[REPO_MAPPING] = blob_of_bytes(mapping)
        tree = self._put(action.path, Tree(tuple(sorted(entries.items()))), lambda _: [mapping])
        if not self.dry_run:
            os.makedirs(f"{self.exec_root}/{action.path}/{MAIN_RUNFILES}", exist_ok=True)
        return tree
