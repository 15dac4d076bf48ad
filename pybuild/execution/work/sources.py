"""The sources of a work folder. All names are known, but only the files that commands read are hashed."""

import functools
import os
from collections.abc import Collection, Iterable, Iterator

from pybuild.engine.files import Watcher
from pybuild.errors import UserError
from pybuild.execution.disk import SourceReader
from pybuild.execution.journal import Journal
from pybuild.execution.work.git import is_in_git
from pybuild.execution.work.listing import Lister, Selection
from pybuild.execution.work.names import NameIndex, digest_of_names, outline
from pybuild.sandbox.layer import FOLDER, SHOWN, SOURCE, SOURCES
from pybuild.sandbox.protocol import WorkEntry
from pybuild.store.content import Blob
from pybuild.system import file_clock


class Listing:
    """It lasts until a name, or the `outline` of one, changes."""

    def __init__(self, entries: dict[str, WorkEntry]) -> None:
        # An edit puts a new dict here, since workers compare it with their last.
        self.entries = entries
        # Git's files come and go with each of its commands, so they count only for those who open one.
        self._in_git = {path: entry for path, entry in entries.items() if is_in_git(path)}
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


class Sources:
    """What it says stays as it was first seen until `refresh` or `mend`, so a build's keys agree."""

    def __init__(self, selection: Selection, journal: Journal, watcher: Watcher) -> None:
        self.root = selection.root
        self._journal = journal
        self._watcher = watcher
        self._lister = Lister(selection, watcher, self._note_folder)
        self._reader = SourceReader(journal, watcher.doubt)
        self._contents: dict[str, Blob | None] = {}
        # By the real path that each rests on.
        self._files_at: dict[str, set[str]] = {}
        self._folders_at: dict[str, set[str]] = {}
        # The real path of each folder, and its entries.
        self._folders: dict[str, tuple[str, dict[str, WorkEntry] | None]] = {}
        # The files of which each worker must have a copy of its own, with the version that last said so.
        self._copied_apart: dict[str, int] = {}
        # What has changed since `refresh` last told of it.
        self._edited: set[str] = set()
        self._have_names_changed = False
        # It rises with each change. Workers outlast this object, so it starts above any that they know.
        self.version = file_clock.now()
        self._list_all()

    def origin(self, path: str) -> str:
        entry = self.listing.entries.get(path)
        return (entry and entry[2]) or self.root + path.removeprefix(SOURCES)

    def content(self, path: str) -> Blob | None:
        """None if it is no longer a file that can be read."""
        if path not in self._contents:
            self._contents[path] = self._read(path)
        return self._contents[path]

    def refresh(self, changed: Collection[str] | None) -> tuple[set[str], bool]:
        """The files whose content differs from what was last said, and whether any name does."""
        self._reader = SourceReader(self._journal, self._watcher.doubt)
        self._look_again(_resting_on(self._folders_at, changed), _resting_on(self._files_at, changed))
        told = self._edited, self._have_names_changed
        self._edited, self._have_names_changed = set(), False
        return told

    def mend(self, paths: Collection[str]) -> None:
        """For files of which a worker had another content, or none."""
        self._look_again({path.rpartition("/")[0] for path in paths} & self._folders.keys(), paths)
        self.version += 1
        self._copied_apart |= dict.fromkeys(paths, self.version)
        self._replace({path: self.listing.entries[path] for path in paths if path in self.listing.entries})

    def _look_again(self, folders: Iterable[str], files: Iterable[str]) -> None:
        if not all(map(self._take_edits, folders)):
            self._have_names_changed = True
            self._list_all()
        for path in files:
            if self._contents.get(path, content := self._read(path)) != content:
                self._edited.add(path)
                self.version += 1
            self._contents[path] = content

    def _take_edits(self, folder: str) -> bool:
        """False if more has changed there than the content of files."""
        real, known = self._folders[folder]
        found = self._list(folder, real)
        if found == known:
            return True
        if found is None or known is None or found.keys() != known.keys():
            return False
        edited = {path: entry for path, entry in found.items() if entry != known[path]}
        if any(
            entry[0] != SOURCE or outline(entry) != outline(known[path]) for path, entry in edited.items()
        ):
            return False
        self._folders[folder] = real, found
        self._replace(edited)
        return True

    def _replace(self, entries: dict[str, WorkEntry]) -> None:
        for path in entries.keys() & self._copied_apart.keys():
            kind, detail, origin = entries[path]
            if kind == SOURCE:
                entries[path] = kind, (*detail[:3], self._copied_apart[path]), origin
        self.listing.entries = self.listing.entries | entries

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

    def _list_all(self) -> None:
        self._folders, self._folders_at = {}, {}
        entries: dict[str, WorkEntry] = {SOURCES: (FOLDER, None, self.root)}
        pending = [(SOURCES, self.root)]
        for folder, real in pending:
            inside = self._list(folder, real)
            self._folders[folder] = real, inside
            if inside is None:
                del entries[folder]
            else:
                entries |= inside
                pending += (
                    (path, entry[2]) for path, entry in inside.items() if entry[0] == FOLDER and entry[2]
                )
        if not entries:
            raise UserError(f"the sources are to be in {self.root}, which is not a folder that can be listed")
        self.listing = Listing(entries)
        self._replace({path: entries[path] for path in self._copied_apart if path in entries})
        self.version += 1

    def _list(self, folder: str, real: str) -> dict[str, WorkEntry] | None:
        def above(path: str) -> Iterator[str]:
            while path := path.rpartition("/")[0]:
                yield self._folders[path][0]

        return self._lister.entries(folder, real, list(above(folder)))

    def _note_folder(self, real: str, folder: str) -> None:
        self._folders_at.setdefault(real, set()).add(folder)


def _resting_on(watched: dict[str, set[str]], changed: Collection[str] | None) -> list[str]:
    return sorted(
        {path for real in (watched if changed is None else changed) for path in watched.get(real, ())}
    )
