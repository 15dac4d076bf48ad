"""Turns what an action left at its output paths into read-only, self-contained, hashed outputs."""

from __future__ import annotations

import errno
import os
import stat

from pybuild.sandbox import files
from pybuild.sandbox.files import is_within, parent_of
from pybuild.store.removal import remove
from pybuild.system import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pybuild.sandbox.protocol import Entry, File, Output, Request
    from pybuild.sandbox.view import View


class _Unusable(Exception):
    """Says why something cannot be an output."""


def collect(
    tree: str, view: View, request: Request, trusted: tuple[str, ...] = ()
) -> tuple[dict[str, Output], bytes]:
    """Settles the outputs where they are. Returns them, and lines for the log about unusable ones.

    Only the `trusted` parents of outputs may be links.
    """
    collector = _Collector(tree, view, trusted)
    outputs: dict[str, Output] = {}
    notes = []
    for paths, settle in (
        (request["output_files"], collector.file),
        (request["output_links"], collector.link),
        (request["output_dirs"], collector.folder),
    ):
        for path in paths:
            try:
                if status := collector.find(path):
                    outputs[path] = settle(path, status)
            except _Unusable as reason:
                notes.append(f"pybuild: output {path} is unusable: {reason}\n")
            except RecursionError:
                notes.append(f"pybuild: output {path} is unusable: it is nested too deeply\n")
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.ENAMETOOLONG):
                    raise
                notes.append(f"pybuild: output {path} is unusable: {error.strerror}\n")
    return outputs, os.fsencode("".join(notes))


def deliver(tree: str, exec_root: str, outputs: Iterable[str], keep: bool) -> None:
    """Moves settled outputs into the execution root. With `keep`, the tree keeps them too."""
    delivered: set[str] = set()
    for path in sorted(outputs):
        outer = parent_of(path)
        while outer and outer not in delivered:
            outer = parent_of(outer)
        if outer:
            continue  # It went with the output directory that holds it.
        delivered.add(path)
        source, destination = f"{tree}/{path}", f"{exec_root}/{path}"
        if keep:
            source = _duplicate(source, f"{tree}.copy")
        files.make_folder(exec_root, parent_of(path))
        if not os.access(destination, os.F_OK, follow_symlinks=False):
            os.rename(source, destination)
        # Unlike a rename, an exchange replaces folders too, and does not make ext4 flush the new file.
        elif linux.exchange(source, destination):
            remove(source)
        else:
            remove(destination)
            os.rename(source, destination)


def _duplicate(source: str, destination: str) -> str:
    import shutil

    if stat.S_ISDIR(os.lstat(source).st_mode):
        return shutil.copytree(source, destination, symlinks=True)
    return shutil.copy(source, destination, follow_symlinks=False)


def _kind(mode: int) -> str:
    kinds = {stat.S_IFDIR: "a directory", stat.S_IFREG: "a file", stat.S_IFIFO: "a named pipe"}
    return kinds.get(stat.S_IFMT(mode), "a device or socket")


class _Collector:
    def __init__(self, tree: str, view: View, trusted: tuple[str, ...]) -> None:
        self._tree = tree
        self._view = view
        self._real_folders = {"", *trusted}

    def find(self, path: str) -> os.stat_result | None:
        try:
            self._check_folder(parent_of(path))
            return os.lstat(f"{self._tree}/{path}")
        except FileNotFoundError:
            return None

    def link(self, path: str, status: os.stat_result) -> Output:
        if not stat.S_ISLNK(status.st_mode):
            raise _Unusable(f"it is {_kind(status.st_mode)}, not a symbolic link")
        return os.readlink(f"{self._tree}/{path}")

    def file(self, path: str, status: os.stat_result) -> File:
        place = f"{self._tree}/{path}"
        target = None
        if stat.S_ISLNK(status.st_mode):
            target = self._follow(f"{self._view.exec_root}/{path}")
            status = self._view.status(target)
        if not stat.S_ISREG(status.st_mode):
            raise _Unusable(f"{path} is {_kind(status.st_mode)}, not a regular file")
        executable = bool(status.st_mode & stat.S_IXUSR)
        if target is None and status.st_nlink == 1:
            if stat.S_IMODE(status.st_mode) != files.file_mode(executable):
                os.chmod(place, files.file_mode(executable))
            return (*files.digest(os.open(place, os.O_RDONLY)), executable)
        spare = f"{parent_of(place)}/.{os.urandom(8).hex()}"
        source = os.open(place, os.O_RDONLY) if target is None else self._view.open(target)
        file = files.copy(source, spare, executable)
        os.rename(spare, place)
        return file

    def folder(self, path: str, status: os.stat_result) -> Output:
        entries: list[tuple[str, Entry]] = []
        if stat.S_ISLNK(status.st_mode):
            source = self._follow(f"{self._view.exec_root}/{path}")
            if not stat.S_ISDIR(self._view.status(source).st_mode):
                raise _Unusable("it is a link to something other than a directory")
            os.unlink(f"{self._tree}/{path}")
            self._copy(source, path, (f"{self._view.exec_root}/{path}",), entries)
            os.makedirs(f"{self._tree}/{path}", exist_ok=True)
        elif stat.S_ISDIR(status.st_mode):
            self._walk(path, entries)
        else:
            raise _Unusable(f"it is {_kind(status.st_mode)}, not a directory")
        return sorted((inner[len(path) + 1 :], entry) for inner, entry in entries)

    def _check_folder(self, folder: str) -> None:
        """Through a link in place of a parent, an action could have the worker move any file."""
        if folder not in self._real_folders:
            self._check_folder(parent_of(folder))
            mode = os.lstat(f"{self._tree}/{folder}").st_mode
            if not stat.S_ISDIR(mode):
                raise _Unusable(f"{folder} is no longer a directory")
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(f"{self._tree}/{folder}", files.FOLDER_MODE)
            self._real_folders.add(folder)

    def _follow(self, link: str) -> str:
        resolved = self._view.resolve(link)
        if resolved is None:
            name = link.removeprefix(self._view.exec_root + "/")
            raise _Unusable(f"{name} is a dangling link")
        return resolved

    def _walk(self, top: str, entries: list[tuple[str, Entry]]) -> None:
        folders, links = [top], []
        for folder in folders:
            os.chmod(f"{self._tree}/{folder}", files.FOLDER_MODE)
            for name in os.listdir(f"{self._tree}/{folder}"):
                path = f"{folder}/{name}"
                status = os.lstat(f"{self._tree}/{path}")
                if stat.S_ISDIR(status.st_mode):
                    folders.append(path)
                elif stat.S_ISLNK(status.st_mode):
                    links.append(path)
                else:
                    entries.append((path, self.file(path, status)))
        # All are resolved before any is replaced, so that the order of the listing cannot matter.
        seen_top = self._follow(f"{self._view.exec_root}/{top}")
        for path, target in [(path, self._follow(f"{self._view.exec_root}/{path}")) for path in links]:
            place, below = f"{self._tree}/{path}", parent_of(path[len(top) :])
            text = os.readlink(place)
            os.unlink(place)
            if not is_within(target, seen_top):
                self._copy(target, path, (seen_top,), entries)
                continue
            if text.startswith("/") or is_within(os.path.normpath(f".{below}/{text}"), ".."):
                text = os.path.relpath(target, seen_top + below)
            os.symlink(text, place)
            entries.append((path, text))
        # A cache would not give empty folders back.
        for folder in reversed(folders[1:]):
            if not os.listdir(f"{self._tree}/{folder}"):
                os.rmdir(f"{self._tree}/{folder}")

    def _copy(
        self, source: str, path: str, within: tuple[str, ...], entries: list[tuple[str, Entry]]
    ) -> None:
        """Copies what the action sees at `source`, following all links. `within` is the way here."""
        place, mode = f"{self._tree}/{path}", self._view.status(source).st_mode
        if stat.S_ISREG(mode):
            os.makedirs(parent_of(place), exist_ok=True)
            entries.append((path, files.copy(self._view.open(source), place, bool(mode & stat.S_IXUSR))))
        elif not stat.S_ISDIR(mode):
            raise _Unusable(f"{path} is {_kind(mode)}, not a regular file")
        elif any(is_within(outer, source) for outer in within):
            raise _Unusable(f"{path} is a link to a directory that holds it")
        else:
            for name in self._view.names_in(source):
                self._copy(self._follow(f"{source}/{name}"), f"{path}/{name}", (*within, source), entries)
