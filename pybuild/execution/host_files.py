"""Files and folders of the host that depfiles name, by content and by the names in them."""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from pybuild.engine.files import Watcher, signature
from pybuild.errors import UserError
from pybuild.execution.disk import SourceReader
from pybuild.execution.journal import Journal
from pybuild.execution.reads import Reads, name_code
from pybuild.host.view import HostView
from pybuild.store.content import token

# The token of a file that counts only by its being there.
UNREAD = "unread"
_FOLDER = "folder"
# In a folder's index, in place of a `name_code`: what counts whatever was sought.
_ANY_NAME = -1


class _Fact(NamedTuple):
    value: Any
    # The real paths that it rests on, and when the last of them changed.
    paths: list[str]
    changed_at: int


def file_clock() -> int:
    """No file that changes from now on gets an earlier time. Linux calls it CLOCK_REALTIME_COARSE."""
    return time.clock_gettime_ns(5)


class HostFiles:
    """A fact stays as it was first seen until `refresh`, so a build's keys agree with each other."""

    def __init__(self, view: Callable[[], HostView], journal: Journal, watcher: Watcher) -> None:
        self._view = view
        self._journal = journal
        self._watcher = watcher
        self._files: dict[str, _Fact] = {}
        self._folders: dict[str, _Fact] = {}
        self._links: dict[str, _Fact] = {}
        # Of each real path: its stamp, and whether that covers the names in it.
        self._stamps: dict[tuple[str, bool], object] = {}

    def tokens(self, reads: Reads) -> dict[str, str]:
        """What stands for each file that was read, and for each that could be found in place of one."""
        kinds = ((path, kind or self._link(path).value) for path, kind in self._namesakes(reads))
        found = {path: kind for path, kind in kinds if kind}
        found.update((path, self._file(path).value) for path in reads.host_files)
        return dict(sorted(found.items()))

    def real_path(self, path: str) -> str:
        return self._file(path).paths[-1]

    def content(self, path: str) -> str:
        """Its token, which is empty if it is not a file."""
        content: str = self._file(path).value
        return content

    def were_steady(self, reads: Reads, since: int) -> bool:
        """Whether they have been as `tokens` says ever since that time of the `file_clock`."""
        facts = [*map(self._file, reads.host_files), *map(self._folder, reads.host_folders)]
        facts += (self._link(path) for path, kind in self._namesakes(reads) if not kind)
        paths = {path for fact in facts for path in fact.paths}
        return all(fact.changed_at < since for fact in facts) and not self._have_changed(paths)

    def refresh(self, changed: Collection[str] | None) -> bool:
        """Forgets all if any of these real paths has changed, and says whether it did."""
        if not self._have_changed(changed):
            return False
        self.forget()
        return True

    def forget(self) -> None:
        self._files, self._folders, self._links, self._stamps = {}, {}, {}, {}

    def _namesakes(self, reads: Reads) -> Iterator[tuple[str, str]]:
        """Each with its token. A link has none, since few are worth following."""
        codes = reads.sought_codes() if reads.host_folders else None
        for folder in reads.host_folders:
            index = self._folder(folder).value
            for code in index if codes is None else index.keys() & {*codes, _ANY_NAME}:
                yield from index[code]

    def _have_changed(self, paths: Iterable[str] | None) -> bool:
        if not self._stamps:
            return False
        keys = self._stamps if paths is None else [(p, listed) for p in paths for listed in (False, True)]
        return any(self._look(*key)[0] != self._stamps[key] for key in keys if key in self._stamps)

    def _file(self, path: str) -> _Fact:
        if path not in self._files:
            way = self._view().resolve(path)
            changed_at, content = self._note(way, listed=False), ""
            if os.path.isfile(way[-1]):
                try:
                    source = SourceReader(self._journal).read(way[-1], lambda real, _: os.lstat(real))
                    content = token(source.content)
                except UserError:
                    content = "unreadable"
            self._files[path] = _Fact(content, way, changed_at)
        return self._files[path]

    def _link(self, path: str) -> _Fact:
        """A search passes over one that leads nowhere, so that has no token."""
        if path not in self._links:
            way = self._view().resolve(path)
            changed_at = self._note(way, listed=False)
            kind = _FOLDER if os.path.isdir(way[-1]) else UNREAD if os.path.exists(way[-1]) else ""
            self._links[path] = _Fact(kind, way, changed_at)
        return self._links[path]

    def _folder(self, top: str) -> _Fact:
        if top not in self._folders:
            index: dict[int, list[tuple[str, str]]] = {}
            paths, changed_at, view = [], 0, self._view()
            pending: list[tuple[str, tuple[str, ...]]] = [(top.rstrip("/"), ())]
            for folder, above in pending:
                way = view.resolve(folder)
                changed_at = max(changed_at, self._note(way, listed=False), self._note(way[-1:], listed=True))
                paths += way
                if way[-1] in above:
                    # It gives each file above it names without end.
                    index.setdefault(_ANY_NAME, []).append((f"{folder}/", f"up {above[::-1].index(way[-1])}"))
                    continue
                for entry in _entries(way[-1]):
                    path = f"{folder}/{entry.name}"
                    kind = "" if entry.is_symlink() else _FOLDER if entry.is_dir() else UNREAD
                    index.setdefault(name_code(entry.name), []).append((path, kind))
                    if top.endswith("/") and kind != UNREAD:
                        pending.append((path, (*above, way[-1])))
            self._folders[top] = _Fact(index, list(dict.fromkeys(paths)), changed_at)
        return self._folders[top]

    def _note(self, paths: list[str], listed: bool) -> int:
        looks = [self._look(path, listed) for path in paths]
        for path, (stamp, _) in zip(paths, looks, strict=True):
            self._stamps.setdefault((path, listed), stamp)
        return max(changed_at for _, changed_at in looks)

    def _look(self, path: str, listed: bool) -> tuple[object, int]:
        """Its stamp, and when it last changed."""
        try:
            if listed:
                self._watcher.watch(path, listing=True)
            status = self._watcher.lstat(path)
        except OSError:
            return None, 0
        if listed or not stat.S_ISDIR(status.st_mode):
            return signature(status), status.st_ctime_ns
        # A folder on the way matters if it was moved here, which sets only its time of change.
        was_moved = status.st_ctime_ns != status.st_mtime_ns
        return (status.st_dev, status.st_ino), status.st_ctime_ns if was_moved else 0


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []
