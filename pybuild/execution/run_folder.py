"""A copy of a program and its runfiles that no later build changes, for `pybuild run`.

The output tree will not do: a build with other flags may replace the program before it has started, or its
runfiles while it runs. Each folder belongs to one process, and is used again once that has ended.
Its id means nothing in another container, so the program also holds a lock on the file that names it.
"""

import contextlib
import fcntl
import glob
import itertools
import marshal
import os
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

from pybuild.api.action import SymlinkAction
from pybuild.api.file import File, Shape
from pybuild.execution.disk import output_signature
from pybuild.store.marks import try_lock
from pybuild.store.materialize import remove_link_above
from pybuild.store.removal import remove

FOLDER = "run"
OWNER_FILE = "owner"


def prepare(output_base: str, exec_root: str, files: Iterable[File], process: int) -> str:
    """A folder that stands for the execution root. The workspace must be locked."""
    folders = (f"{output_base}/{FOLDER}/{number}" for number in itertools.count())
    folder = next(folder for folder in folders if not _is_in_use(folder, but_by=process))
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{OWNER_FILE}", "w") as owner:
        owner.write(f"{process} {_start_time(process)}")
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


def remove_unused(output_base: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        for entry in list(os.scandir(f"{output_base}/{FOLDER}")):
            if not _is_in_use(entry.path, but_by=os.getpid()):
                remove(entry.path)


def start_times(output_base: str) -> list[float]:
    """Of the programs that are still running."""
    folders = glob.glob(f"{glob.escape(output_base)}/{FOLDER}/*")
    return [os.path.getctime(f"{folder}/{OWNER_FILE}") for folder in folders if _is_in_use(folder)]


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


def _is_in_use(folder: str, but_by: int = 0) -> bool:
    """The id stands for a program that has yet to take its lock, or that has closed it."""
    with contextlib.suppress(OSError, ValueError), open(f"{folder}/{OWNER_FILE}", "r+") as owner:
        if not try_lock(owner.fileno(), fcntl.LOCK_EX):
            return True
        process, started = owner.read().split()
        return int(process) != but_by and _start_time(int(process)) == started
    return False


def _start_time(process: int) -> str:
    """It outlasts an exec, and tells the process from a later one with the same id."""
    with contextlib.suppress(OSError), open(f"/proc/{process}/stat", "rb") as status:
        return status.read().rpartition(b")")[2].split()[19].decode()
    return ""
