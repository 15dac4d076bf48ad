"""The actions that pybuild performs itself, with no command."""

import contextlib
import os
from collections.abc import Callable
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
from pybuild.execution.graph import content_of
from pybuild.execution.inputs import REPO_MAPPING, runfiles_links
from pybuild.execution.keys import Recipe
from pybuild.execution.spawn import InputsChanged
from pybuild.store.content import Blob, Content, Link, Tree, blob_of_bytes
from pybuild.store.materialize import WrongContent, blobs_in, materialize, read_chunks, verified

# Gives a report's content in each of its formats.
Reporter = Callable[[ReportAction], dict[str, bytes]]


def as_executable(content: Any) -> Any:
    """Every generated file is executable, as in Bazel, whose rules rely on it."""
    if isinstance(content, Tree):
        return Tree(tuple((path, as_executable(entry)) for path, entry in content.entries))
    return content._replace(executable=True) if isinstance(content, Blob) else content


def write_file(path: str, data: bytes) -> Blob:
    blob = blob_of_bytes(data, executable=True)
    materialize(path, blob, lambda _: [data])
    return blob


def perform(action: Action, recipe: Recipe, exec_root: str, reporter: Reporter) -> dict[str, Content]:
    path = f"{exec_root}/{action.path}"
    content: Content
    match action:
        case WriteAction():
            content = write_file(path, recipe["content"].encode(errors="surrogateescape"))
        case TemplateAction():
            content = write_file(path, action.fill(_read(action.template, exec_root)))
        case SymlinkAction():
            content = _symlink(action, path, exec_root)
        case RunfilesAction():
            content = _runfiles(action, path, exec_root)
        case _:
            assert isinstance(action, ReportAction)
            reports = reporter(action)
            files = zip(action.output_files, action.formats, strict=True)
            return {file.path: write_file(f"{exec_root}/{file.path}", reports[name]) for file, name in files}
    return {action.path: content}


def _read(file: File, exec_root: str) -> bytes:
    if file.installation:
        with open(file.on_disk(exec_root), "rb") as installed:
            return installed.read()
    blob = content_of(file)
    if not isinstance(blob, Blob):
        raise UserError(f"the template {file.short_path} is not a file")
    try:
        return b"".join(verified(blob, read_chunks(file.on_disk(exec_root), blob.size)))
    except WrongContent:
        raise InputsChanged([file.path]) from None


def _symlink(action: SymlinkAction, path: str, exec_root: str) -> Content:
    target = action.target
    if isinstance(target, str) or target.installation:
        link = Link(target if isinstance(target, str) else target.on_disk(exec_root))
        materialize(path, link, lambda _: ())
        return link
    # A copy cannot be changed by a later edit of the source, as a link could.
    content: Content = content_of(target)
    if action.executable and isinstance(content, Blob) and not content.executable:
        raise UserError(f"{target.short_path} is not executable", hint="chmod +x it")
    copied: Content = as_executable(content)
    origins = {blob: target.on_disk(exec_root) + suffix for suffix, blob in blobs_in(copied)}
    try:
        materialize(path, copied, lambda blob: read_chunks(origins[blob], blob.size))
    except WrongContent:
        raise InputsChanged([target.path]) from None
    return copied


def _runfiles(action: RunfilesAction, path: str, exec_root: str) -> Tree:
    links = runfiles_links(action, exec_root)
    for name in links:
        folder = name
        while folder := folder.rpartition("/")[0]:
            if folder in links:
                raise UserError(f"the runfile {name} lies inside another, {folder}")
    entries: dict[str, Blob | Link] = {name: Link(destination) for name, destination in links.items()}
    if mapping := action.repo_mapping:
        entries[REPO_MAPPING] = blob_of_bytes(mapping)
    tree = Tree(tuple(sorted(entries.items())))
    materialize(path, tree, lambda _: [mapping])
    with contextlib.suppress(FileExistsError):
        os.mkdir(f"{path}/{MAIN_RUNFILES}")
    return tree
