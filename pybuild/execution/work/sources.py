"""The sources of a work folder. All names are known, but only the files that commands read are hashed."""

import contextlib
import fnmatch
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from pybuild.engine.files import Watcher
from pybuild.errors import UserError
from pybuild.execution.disk import SourceReader
from pybuild.execution.host_files import file_clock
from pybuild.execution.journal import Journal
from pybuild.execution.work import git
from pybuild.execution.work.names import NameIndex, digest_of_names
from pybuild.sandbox.files import is_within
from pybuild.sandbox.layer import FOLDER, LINK, SHOWN, SOURCE, SOURCES
from pybuild.sandbox.protocol import WorkEntry
from pybuild.store.content import Blob

_PLAIN_FILE: WorkEntry = (SOURCE, 0, "")
_PLAIN_FOLDER: WorkEntry = (FOLDER, None, "")
_IN_GIT = f"/{git.NAME}/"


class Selection(NamedTuple):
    """Which files are the sources."""

    root: str
    exclude: tuple[str, ...]
    exclude_holding: tuple[str, ...]
    # Real paths that are pybuild's own.
    private: frozenset[str]


class Listing:
    """All names, at one time."""

    def __init__(self, entries: dict[str, WorkEntry]) -> None:
        self.entries = entries
        # Git's files come and go with each of its commands, so they count only for those who open one.
        self._in_git = {path: entry for path, entry in entries.items() if _IN_GIT in path}
        self.shown = tuple(entry[2] for entry in self._in_git.values() if entry[0] == SHOWN)

    @functools.cached_property
    def index(self) -> NameIndex:
        index = NameIndex()
        index.add(self._outside_git())
        return index

    @functools.cached_property
    def digest(self) -> str:
        return digest_of_names(self._outside_git())

    @functools.cached_property
    def git_digest(self) -> str:
        return digest_of_names(self._in_git.items())

    def _outside_git(self) -> Iterator[tuple[str, WorkEntry]]:
        return (item for item in self.entries.items() if item[0] not in self._in_git)


def is_in_git(path: str) -> bool:
    return _IN_GIT in path


class Sources:
    """What it says stays as it was first seen until `refresh` or `mend`, so a build's keys agree."""

    def __init__(self, selection: Selection, journal: Journal, watcher: Watcher, copied_since: int) -> None:
        """No worker has a copy from before that time of the `file_clock`."""
        self._copied_since = copied_since
        self.root = selection.root
        self._selection = selection
        self._journal = journal
        self._watcher = watcher
        self._reader = SourceReader(journal, watcher.doubt)
        # As in .gitignore, a pattern with no slash is for a name at any depth.
        patterns = [f"*/{each}" if "/" not in each else f"/{each.strip('/')}" for each in selection.exclude]
        self._is_excluded = re.compile("|".join(map(fnmatch.translate, patterns)) or "$^").match
        self._contents: dict[str, Blob | None] = {}
        # By the real path that each rests on.
        self._files_at: dict[str, set[str]] = {}
        self._folders_at: dict[str, set[str]] = {}
        # The real path of each folder, and its entries.
        self._folders: dict[str, tuple[str, dict[str, WorkEntry] | None]] = {}
        # The version at which each file last had to be copied anew.
        self._edits: dict[str, int] = {}
        # What has changed under a build. The next one must look at its readers again.
        self._unsteady: set[str] = set()
        self._has_unsteady_names = False
        # It rises with each change. Workers outlast this object, so it starts above any that they know.
        self.version = file_clock()
        self._list_all()

    @functools.cached_property
    def for_workers(self) -> dict[str, WorkEntry]:
        """A new dict after each change, since they compare it with their last."""
        entries = self.listing.entries
        edited = (path for path in self._edits if path in entries and entries[path][0] == SOURCE)
        return entries | {path: (SOURCE, self._edits[path], entries[path][2]) for path in edited}

    def copied_after(self, version: int) -> list[str]:
        """The files of which workers had an outdated copy, as long as this was the version."""
        return [path for path, since in self._edits.items() if since > version]

    def origin(self, path: str) -> str:
        entry = self.listing.entries.get(path)
        return (entry and entry[2]) or self.root + path.removeprefix(SOURCES)

    def content(self, path: str) -> Blob | None:
        """None if it is no longer a file that can be read."""
        if path not in self._contents:
            self._contents[path] = self._read(path)
            # Nobody has watched it so far, and a worker may have an older copy.
            with contextlib.suppress(OSError):
                if os.stat(self.origin(path)).st_ctime_ns >= self._copied_since:
                    self._have_copied_anew([path])
        return self._contents[path]

    def refresh(self, changed: Collection[str] | None) -> tuple[set[str], bool]:
        """The files whose content differs from what was last said, and whether any name does."""
        self._reader = SourceReader(self._journal, self._watcher.doubt)
        folders = {folder for real in _among(self._folders_at, changed) for folder in self._folders_at[real]}
        names_differ = self._has_unsteady_names or any(map(self._differs, sorted(folders)))
        if names_differ:
            self._list_all()
        edited = set()
        for path in {path for real in _among(self._files_at, changed) for path in self._files_at[real]}:
            if (known := self._contents[path]) != (content := self._read(path)):
                # Whether a file is a program counts for those who only know its name.
                names_differ = names_differ or (known and known.executable) != (
                    content and content.executable
                )
                self._contents[path] = content
                edited.add(path)
        self._have_copied_anew(edited)
        edited |= self._unsteady
        self._unsteady, self._has_unsteady_names = set(), False
        return edited, names_differ

    def mend(self, paths: Collection[str]) -> None:
        """For files of which a worker had another content, or none."""
        for path in paths:
            if self._contents.get(path, content := self._read(path)) != content:
                self._unsteady.add(path)
            self._contents[path] = content
        if not all(map(self._contents.get, paths)):
            self._has_unsteady_names = True
            self._list_all()
        self._have_copied_anew(paths)

    def _have_copied_anew(self, paths: Collection[str]) -> None:
        if paths:
            self.version += 1
            self._edits |= dict.fromkeys(paths, self.version)
            vars(self).pop("for_workers", None)

    def _read(self, path: str) -> Blob | None:
        def watch(real: str, listing: bool) -> os.stat_result:
            self._files_at.setdefault(real, set()).add(path)
            return self._watcher.lstat(real)

        origin = self.origin(path)
        try:
            watch(origin, False)
            content = self._reader.read(origin, watch).content if os.path.isfile(origin) else None
        except (UserError, OSError):
            return None
        return content if isinstance(content, Blob) else None

    def _differs(self, folder: str) -> bool:
        real, entries = self._folders[folder]
        try:
            return self._list(folder, real) != entries
        except UserError:
            return True

    def _list_all(self) -> None:
        self._folders, self._folders_at = {}, {}
        if not os.path.isdir(self.root):
            raise UserError(f"the sources are to be in {self.root}, which is not a folder")
        entries: dict[str, WorkEntry] = {SOURCES: _PLAIN_FOLDER}
        pending = [(SOURCES, self.root)]
        for folder, real in pending:
            # Its links are told from those that lead back to it.
            self._folders[folder] = real, None
            inside = self._list(folder, real) if real else {}
            self._folders[folder] = real, inside
            if inside is None:
                del entries[folder]
                continue
            entries |= inside
            pending += (
                (path, f"{real}/{path.rpartition('/')[2]}" if entry is _PLAIN_FOLDER else entry[2])
                for path, entry in inside.items()
                if entry[0] == FOLDER
            )
        self.listing = Listing(entries)
        self.version += 1
        vars(self).pop("for_workers", None)

    def _list(self, folder: str, real: str) -> dict[str, WorkEntry] | None:
        """None for a folder that is left out for what it holds."""

        def watch(path: str, listing: bool) -> None:
            self._folders_at.setdefault(path, set()).add(folder)
            self._watcher.watch(path, listing)

        try:
            if folder.endswith(f"/{git.NAME}"):
                return {
                    f"{folder}/{name}": (kind, 0 if kind == SOURCE else None, origin)
                    for name, kind, origin in git.entries(real, watch)
                }
            watch(real, True)
            with os.scandir(real) as found:
                names = {entry.name: entry for entry in found if entry.path not in self._selection.private}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            hint = "exclude it from the sources"
            raise UserError(f"cannot list {error.filename}: {error.strerror}", hint=hint) from None
        if folder != SOURCES and not names.keys().isdisjoint(self._selection.exclude_holding):
            return None
        entries = {}
        for name, each in names.items():
            path = f"{folder}/{name}"
            if not self._is_excluded(path, len(SOURCES)) and (entry := self._entry(path, each)):
                entries[path] = entry
        return entries

    def _entry(self, path: str, found: os.DirEntry[str]) -> WorkEntry | None:
        if found.name == git.NAME:
            return (FOLDER, None, found.path)
        if not found.is_symlink():
            # Below a folder that lies elsewhere, a file's place does not follow from its path.
            origin = "" if found.path == self.root + path[len(SOURCES) :] else found.path
            if found.is_file():
                return (SOURCE, 0, origin) if origin else _PLAIN_FILE
            return _PLAIN_FOLDER if found.is_dir() else None
        self._watcher.poll(os.path.dirname(found.path))
        target, text = os.path.realpath(found.path), os.readlink(found.path)
        if is_within(target, self.root):
            way = os.path.relpath(SOURCES + target[len(self.root) :], os.path.dirname(path))
            return LINK, way, ""
        # What lies outside is followed, unless that would lead back here.
        if os.path.isfile(target):
            return SOURCE, 0, found.path
        leads_back = any(is_within(real, target) for real in self._real_folders_above(path))
        is_private = any(is_within(target, folder) for folder in self._selection.private)
        if os.path.isdir(target) and not (leads_back or is_private):
            return FOLDER, None, target
        return None if os.path.exists(target) else (LINK, text, "")

    def _real_folders_above(self, path: str) -> Iterator[str]:
        while path := path.rpartition("/")[0]:
            yield self._folders[path][0]


def _among(watched: dict[str, set[str]], changed: Iterable[str] | None) -> list[str]:
    return list(watched) if changed is None else [path for path in changed if path in watched]
