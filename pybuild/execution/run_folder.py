"""A copy of a program and its runfiles that no later build changes, for `pybuild run`.

The output tree will not do: a build with other flags may replace the program before it has started, or its
runfiles while it runs.
"""

import contextlib
import itertools
import marshal
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from pybuild.api.action import SymlinkAction
from pybuild.api.file import File, Shape
from pybuild.execution.disk import output_signature
from pybuild.store import holds
from pybuild.store.materialize import remove_link_above
from pybuild.store.removal import remove

_SHARED_LIBRARY = re.compile(r"\.so(\.[^/]*)?$")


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
    needed = list(_with_runfiles(files))
    paths, links = {each.path for each in needed if each.action}, dict(_libraries_among(needed))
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
    for path, origin in links.items():
        # A package may have the name of one of the folder's own files.
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            remove_link_above(folder, path)
            os.makedirs(os.path.dirname(link := f"{folder}/{path}"), exist_ok=True)
            remove(link)
            os.symlink(origin, link)
            copied[path] = [origin]
    with open(f"{folder}/copied", "wb") as file:
        marshal.dump(copied, file)
    return folder


def _libraries_among(files: Iterable[File]) -> Iterator[tuple[str, str]]:
    """The exec paths and places of those that are not built.

    A program in another's `data` has no runfiles of its own here, so it finds them as in an action.
    """
    for file in files:
        if tool := file.installation:
            yield f"external/{tool.name}", tool.path
        elif file.is_source and _SHARED_LIBRARY.search(file.path):
            yield file.path, file.origin


def _with_runfiles(files: Iterable[File]) -> Iterator[File]:
    pending = list(files)
    for file in pending:
        yield file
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
