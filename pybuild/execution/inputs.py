"""An action's inputs laid out flat, as a sandbox needs them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pybuild.api.action import Action, RunfilesAction, SymlinkAction
from pybuild.api.args import Expander
from pybuild.api.file import MAIN_RUNFILES, File, Shape
from pybuild.errors import UserError
from pybuild.execution.graph import Graph
from pybuild.execution.runfiles import REPO_MAPPING, free_names
from pybuild.spawn import Input
from pybuild.store.content import Blob, Link, Tree, blob_of_bytes
from pybuild.store.installation import Installation

_RUNFILES = ".runfiles/"


@dataclass(slots=True)
class Inputs:
    files: dict[str, Input] = field(default_factory=dict)
    installations: dict[str, Installation] = field(default_factory=dict)
    # The paths among `files` that count only if they are used.
    prunable: set[str] = field(default_factory=set)
    # The file whose content each of `files` has.
    sources: dict[str, File] = field(default_factory=dict)
    empty_dirs: set[str] = field(default_factory=set)
    # The paths that a rule made as links to other files.
    made_as_links: set[str] = field(default_factory=set)
    # The paths that are the same file as another of `files`, with that one's path.
    aliases: dict[str, str] = field(default_factory=dict)


def expander_for(action: Action, graph: Graph, call: Callable[..., Any]) -> Expander:
    def list_directory(directory: File) -> list[str]:
        content = graph.content_of(directory) if directory in action.inputs.to_list() else None
        if not isinstance(content, Tree):
            raise UserError(
                f"the directory {directory.short_path} is on the command line, but not among the inputs"
            )
        return [path for path, _ in content.entries]

    return Expander(list_directory, call)


def real_file(file: File, graph: Graph) -> File:
    """The file that this one is a link to, through any number of `ctx.actions.symlink`; else itself."""
    action = file.action
    if not isinstance(action, SymlinkAction) or isinstance(action.target, str) or file.installation:
        return file
    real = real_file(action.target, graph)
    content = graph.content_of(real)
    # A link has no mode of its own, so a program that stands for a plain source must be a copy.
    cannot_run = isinstance(content, Blob) and not content.executable
    return file if isinstance(content, Link) or (action.is_program and cannot_run) else real


def flatten(action: Action, graph: Graph, exec_root: str) -> Inputs:
    inputs = Inputs()
    # The layers of a work folder are prunable too, but are never laid out as files.
    for file in () if getattr(action, "work", None) else action.prunable.to_list():
        _add(inputs, file, file.path, graph, exec_root)
    optional, inputs.files = inputs.files, {}
    for file in action.required.to_list():
        _add(inputs, file, file.path, graph, exec_root)
    if optional:
        inputs.prunable = optional.keys() - inputs.files.keys()
        inputs.files |= optional
    return inputs


def find_aliases(inputs: Inputs, graph: Graph) -> None:
    """Notes which paths are one file on disk. `#pragma once` and a program's `$ORIGIN` depend on that."""
    files = inputs.files
    by_digest: dict[str, list[str]] = {}
    for path, (content, _) in files.items():
        if type(content) is Blob and content.size:
            by_digest.setdefault(content.sha256, []).append(path)
    for equal in by_digest.values():
        if len(equal) > 1:
            same: dict[tuple[str, str], list[str]] = {}
            programs = {program for path in equal for program in _programs_above(path)}
            for path in equal:
                tree = _tree_of(path, path in programs and path in inputs.made_as_links)
                same.setdefault((tree, graph.real_path(files[path].origin)), []).append(path)
            for paths in same.values():
                _alias_to_one(inputs, paths)


def stage_as_links(inputs: Inputs) -> None:
    """For a sandbox, in which each path would otherwise be a copy."""
    files = inputs.files
    for path in inputs.made_as_links:
        if isinstance(blob := files[path].content, Blob):
            files[path] = Input(blob._replace(executable=True), files[path].origin)
    for path, kept in inputs.aliases.items():
        files[path] = Input(_link(path, kept), "")


def _programs_above(path: str) -> Iterator[str]:
    """Those in whose runfiles it lies."""
    while _RUNFILES in path:
        yield (path := path.rpartition(_RUNFILES)[0])


def _tree_of(path: str, is_linked_program: bool) -> str:
    """No link leaves a runfiles tree. One enters it from the tree's program, whose libraries are there."""
    if is_linked_program:
        return path
    return path.partition(_RUNFILES)[0] if _RUNFILES in path else ""


def _alias_to_one(inputs: Inputs, paths: list[str]) -> None:
    def is_link(path: str) -> tuple[bool, bool, str]:
        return path in inputs.made_as_links, os.path.islink(inputs.files[path].origin), path

    if len(paths) == 1:
        return
    kept, *others = sorted(paths, key=is_link)
    for path in others:
        inputs.aliases[path] = kept
        if path not in inputs.prunable:
            inputs.prunable.discard(kept)


def _add(inputs: Inputs, file: File, path: str, graph: Graph, exec_root: str, renamed: bool = False) -> None:
    if tool := file.installation:
        inputs.installations[tool.name] = tool
        if file.action:
            inputs.files[path] = Input(_link(path, _installed_path(file)), "")
        return
    if file.shape is Shape.RUNFILES:
        _add_runfiles(inputs, file, graph, exec_root)
        return
    real = real_file(file, graph) if type(file.action) is SymlinkAction else file
    content, origin = graph.content_of(real), real.on_disk(exec_root)
    if isinstance(content, Tree):
        if not content.entries:
            inputs.empty_dirs.add(path)
        entries = [(f"{path}/{name}", entry, f"{origin}/{name}") for name, entry in content.entries]
    else:
        entries = [(path, content, origin)]
    for place, entry, origin in entries:
        inputs.files[place] = Input(entry, origin if type(entry) is Blob else "")
        inputs.sources[place] = real
        if renamed or real is not file:
            inputs.made_as_links.add(place)


def _add_runfiles(inputs: Inputs, tree: File, graph: Graph, exec_root: str) -> None:
    action: RunfilesAction = tree.action
    layout = action.runfiles.layout()
    # Sorted, so that a file wins over the folder that it lies in.
    for name, file in sorted(layout.items()):
        path = f"{tree.path}/{name}"
        if tool := file.installation:
            inputs.installations[tool.name] = tool
            top = f"{tree.path}/{tool.name}"
            inputs.files[top] = Input(_link(top, f"external/{tool.name}"), "")
            if not name.startswith(tool.name + "/"):
                inputs.files[path] = Input(_link(path, _installed_path(file)), "")
        else:
            _add(inputs, file, path, graph, exec_root, renamed=name != file.runfiles_path)
    for other, name in free_names(action, layout).items():
        inputs.files[f"{tree.path}/{other}"] = Input(Link(name), "")
    # A command may start in this folder, so it must be there even if nothing is in it.
    if not any(name.startswith(MAIN_RUNFILES + "/") for name in layout):
        inputs.empty_dirs.add(f"{tree.path}/{MAIN_RUNFILES}")
    if mapping := action.repo_mapping:
        path = f"{tree.path}/{REPO_MAPPING}"
        inputs.files[path] = Input(blob_of_bytes(mapping), f"{exec_root}/{path}")
        inputs.sources[path] = tree


def _installed_path(file: File) -> str:
    while file.action:
        file = file.action.target
    return file.path


def _link(path: str, destination: str) -> Link:
    return Link(os.path.relpath("/" + destination, "/" + os.path.dirname(path)))
