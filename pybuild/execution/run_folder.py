"""A copy of a program and its runfiles that no later build changes, for `pybuild run`.

The output tree will not do: a build with other flags may replace the program before it has started, or its
runfiles while it runs.
"""

import contextlib
import itertools
import marshal
import os
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from pybuild.api.action import SymlinkAction
from pybuild.api.file import File, Shape
from pybuild.execution.disk import output_signature
from pybuild.store import holds
from pybuild.store.materialize import remove_link_above
from pybuild.store.removal import remove


def prepare(
    output_base: str, exec_root: str, files: Iterable[File], process: int, held: Iterable[str]
) -> str:
    """A folder that stands for the execution root. The workspace must be locked."""
    folders = (f"{output_base}/{holds.FOLDER}/{number}" for number in itertools.count())
    folder = next(folder for folder in folders if not holds.is_in_use(folder, but_by=process))
    holds.claim(folder, process, held)
    remove(f"{folder}/tmp")
    os.mkdir(f"{folder}/tmp")

    known: dict[str, Any] = {}
    with contextlib.suppress(OSError, EOFError, ValueError), open(f"{folder}/copied", "rb") as file:
        known = marshal.load(file)
    paths = set(_outputs_among(files))
    for path in known.keys() - paths:
        remove_link_above(folder, path)
        remove(f"{folder}/{path}")
    copied = {}
    for path in paths:
        origin, copy = f"{exec_root}/{path}", f"{folder}/{path}"
        if known.get(path) != _signatures(origin, copy):
            remove_link_above(folder, path)
            remove(copy)
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            _copy(origin, copy, exec_root, folder)
        copied[path] = _signatures(origin, copy)
    with open(f"{folder}/copied", "wb") as file:
        marshal.dump(copied, file)
    return folder


def _outputs_among(files: Iterable[File]) -> Iterator[str]:
    pending = list(files)
    for file in pending:
        if file.action:
            yield file.path
        if file.shape is Shape.RUNFILES:
            pending += file.action.required.to_list()
        elif isinstance(file.action, SymlinkAction) and isinstance(file.action.target, File):
            pending.append(file.action.target)


def _signatures(*paths: str) -> list[Any]:
    return [output_signature(path, lambda path, listing: os.lstat(path)) for path in paths]


def _copy(origin: str, copy: str, exec_root: str, folder: str) -> None:
    pending = [(origin, copy)]
    for source, destination in pending:
        if os.path.islink(source):
            text = os.readlink(source)
            os.symlink(
                folder + text[len(exec_root) :] if text.startswith(exec_root + "/") else text, destination
            )
        elif os.path.isdir(source):
            os.mkdir(destination)
            pending += ((f"{source}/{name}", f"{destination}/{name}") for name in os.listdir(source))
        else:
            shutil.copy(source, destination)
