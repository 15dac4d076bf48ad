"""An action's inputs laid out flat, as a sandbox needs them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pybuild.api.action import Action, RunfilesAction
from pybuild.api.args import Expander
from pybuild.api.file import MAIN_RUNFILES, File, Shape
from pybuild.errors import UserError
from pybuild.execution.graph import content_of
from pybuild.execution.spawn import Input
from pybuild.store.content import Blob, Link, Tree, blob_of_bytes
from pybuild.store.installation import Installation

REPO_MAPPING = "_repo_mapping"


@dataclass(slots=True)
class Inputs:
    files: dict[str, Input] = field(default_factory=dict)
    installations: dict[str, Installation] = field(default_factory=dict)
    # The paths among `files` that count only if they are used.
    prunable: set[str] = field(default_factory=set)
    # The file that each of `files` comes from.
    sources: dict[str, File] = field(default_factory=dict)
    empty_dirs: set[str] = field(default_factory=set)


def runfiles_links(action: RunfilesAction, exec_root: str) -> dict[str, str]:
    """Each path in the tree, and the absolute path that it leads to. A toolchain is linked as a whole."""
    links = {}
    for path, file in action.runfiles.layout().items():
        if tool := file.installation:
            links[tool.name] = tool.path
        if not (tool and path.startswith(tool.name + "/")):
            links[path] = file.on_disk(exec_root)
    return links


def expander_for(action: Action, call: Callable[..., Any]) -> Expander:
    def list_directory(directory: File) -> list[str]:
        content = content_of(directory) if directory in action.inputs.to_list() else None
        if not isinstance(content, Tree):
            raise UserError(
                f"the directory {directory.short_path} is on the command line, but not among the inputs"
            )
        return [path for path, _ in content.entries]

    return Expander(list_directory, call)


def flatten(action: Action, exec_root: str) -> Inputs:
    inputs = Inputs()
    for file in action.prunable.to_list():
        _add(inputs, file, file.path, exec_root)
    optional, inputs.files = inputs.files, {}
    for file in action.required.to_list():
        _add(inputs, file, file.path, exec_root)
    if optional:
        inputs.prunable = optional.keys() - inputs.files.keys()
        inputs.files |= optional
    return inputs


def _add(inputs: Inputs, file: File, path: str, exec_root: str) -> None:
    if tool := file.installation:
        inputs.installations[tool.name] = tool
        if file.action:
            inputs.files[path] = Input(_link(path, _installed_path(file)), "")
        return
    if file.shape is Shape.RUNFILES:
        _add_runfiles(inputs, file, exec_root)
        return
    content = content_of(file)
    origin = file.on_disk(exec_root)
    if isinstance(content, Tree):
        if not content.entries:
            inputs.empty_dirs.add(path)
        for name, entry in content.entries:
            inputs.files[f"{path}/{name}"] = Input(entry, f"{origin}/{name}" if type(entry) is Blob else "")
            inputs.sources[f"{path}/{name}"] = file
    else:
        inputs.files[path] = Input(content, origin if type(content) is Blob else "")
        inputs.sources[path] = file


def _add_runfiles(inputs: Inputs, tree: File, exec_root: str) -> None:
    action: RunfilesAction = tree.action
    layout = action.runfiles.layout()
    for name, file in layout.items():
        path = f"{tree.path}/{name}"
        if tool := file.installation:
            inputs.installations[tool.name] = tool
            top = f"{tree.path}/{tool.name}"
            inputs.files[top] = Input(_link(top, f"external/{tool.name}"), "")
            if not name.startswith(tool.name + "/"):
                inputs.files[path] = Input(_link(path, _installed_path(file)), "")
        else:
            _add(inputs, file, path, exec_root)
    # A test starts in this folder, so it must be there even if nothing is in it.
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
