"""Lists the sources of a work folder, one folder at a time."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pybuild.engine.files import Watcher
from pybuild.errors import UserError
from pybuild.execution.work import git
from pybuild.sandbox.files import is_within
from pybuild.sandbox.layer import FOLDER, LINK, SOURCE, SOURCES
from pybuild.sandbox.protocol import WorkEntry

_PART_OF_PATTERN = re.compile(r"\*\*/|\*+|\[[^]]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Selection(NamedTuple):
    """Which files are the sources."""

    root: str
    exclude: tuple[str, ...]
    exclude_holding: tuple[str, ...]
    # Real paths that no command may see.
    private: frozenset[str]


class Lister:
    def __init__(self, selection: Selection, watcher: Watcher, note: Callable[[str, str], None]) -> None:
        """`note` is told of each real path that a folder's entries rest on, and of that folder."""
        self._selection = selection
        self._watcher = watcher
        self._note = note
        self._is_excluded = re.compile(
            "|".join(map(_as_regex, selection.exclude)) or "$^", re.DOTALL
        ).fullmatch
        self._user = os.geteuid()

    def entries(self, folder: str, real: str, above: Iterable[str]) -> dict[str, WorkEntry] | None:
        """None for a folder that is left out. `above` has the real paths of the folders that it lies in."""

        def watch(path: str) -> None:
            self._note(path, folder)
            self._watcher.watch_all_in(path)

        try:
            if folder.endswith(f"/{git.NAME}"):
                found = {
                    f"{folder}/{name}": self._file(origin, origin) if kind == SOURCE else (kind, None, origin)
                    for name, kind, origin in git.entries(real, watch)
                }
                return {path: entry for path, entry in found.items() if entry}
            watch(real)
            with os.scandir(real) as listed:
                names = {each.name: each for each in listed if each.path not in self._selection.private}
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None
        except OSError as error:
            raise UserError(f"cannot list {error.filename}: {error.strerror}") from None
        if folder != SOURCES and not names.keys().isdisjoint(self._selection.exclude_holding):
            return None
        # Below a folder that lies elsewhere, a file's place does not follow from its path.
        is_in_place = real == self._selection.root + folder[len(SOURCES) :]
        entries: dict[str, WorkEntry] = {}
        for name, each in names.items():
            path, is_folder = f"{folder}/{name}", each.is_dir(follow_symlinks=False)
            if self._is_excluded(path + "/" * is_folder, len(SOURCES) + 1):
                continue
            if is_folder or name == git.NAME:
                entries[path] = FOLDER, None, each.path
            elif each.is_symlink():
                self._watcher.poll(real)
                if entry := self._link(path, each.path, is_in_place, (real, *above)):
                    entries[path] = entry
            elif entry := self._file(each.path, "" if is_in_place else each.path):
                entries[path] = entry
        return entries

    def _file(self, real: str, origin: str) -> WorkEntry | None:
        """None unless it is a regular file that can be read."""
        try:
            status = os.stat(real)
        except OSError:
            return None
        mode = status.st_mode
        is_own = status.st_uid == self._user and mode & stat.S_IRUSR
        if not stat.S_ISREG(mode) or not (is_own or os.access(real, os.R_OK)):
            return None
        return SOURCE, (status.st_mtime_ns, status.st_size, bool(mode & stat.S_IXUSR), 0), origin

    def _link(self, path: str, real: str, is_in_place: bool, above: tuple[str, ...]) -> WorkEntry | None:
        text, target, root = os.readlink(real), os.path.realpath(real), self._selection.root
        if is_in_place and is_within(os.path.normpath(os.path.join(os.path.dirname(path), text)), SOURCES):
            return LINK, text, ""
        if is_within(target, root):
            return LINK, os.path.relpath(SOURCES + target[len(root) :], os.path.dirname(path)), ""
        if not os.path.exists(target):
            return LINK, text, ""
        # What lies outside is followed, unless that would lead back here.
        if any(is_within(target, hidden) for hidden in self._selection.private):
            return None
        if os.path.isdir(target):
            return None if any(is_within(folder, target) for folder in above) else (FOLDER, None, target)
        return self._file(real, real)


def _as_regex(pattern: str) -> str:
    """Of a pattern as in .gitignore. It is for a path from the top, which ends in a slash for a folder."""

    def part(found: re.Match[str]) -> str:
        if len(found[0]) > 2 and found[0][0] == "[":
            return "[" + found[0][1:].replace("!", "^", found[0][1] == "!")
        return _WILDCARDS.get(found[0]) or re.escape(found[0])

    anywhere = "" if "/" in pattern.rstrip("/") else "(.*/)?"
    return (
        anywhere + _PART_OF_PATTERN.sub(part, pattern.strip("/")) + ("/" if pattern.endswith("/") else "/?")
    )
