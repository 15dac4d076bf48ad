"""Files and folders of the host that depfiles name, by content and by the names in them."""

import os
import stat
import sys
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
# In a folder's index, in place of a `name_code`: what counts whatever was sought.
_ANY_NAME = -1


class _Fact(NamedTuple):
    value: Any
    # The real paths that it rests on, and when the last of them changed.
    paths: list[str]
    changed_at: int


class HostFiles:
    """A fact stays as it was first seen until `refresh`, so a build's keys agree with each other."""

    def __init__(self, view: Callable[[], HostView], journal: Journal, watcher: Watcher) -> None:
        self._view = view
        self._journal = journal
        self._watcher = watcher
        self._files: dict[str, _Fact] = {}
        self._folders: dict[str, _Fact] = {}
        self._presences: dict[str, _Fact] = {}
        # Of each real path, with or without the names in it: what `_look` first gave.
        self._stamps: dict[tuple[str, bool], tuple[object, int]] = {}
        self._is_confirmed = False

    def tokens(self, reads: Reads) -> dict[str, str]:
        """What stands for each file that was read, and for each that could be found in place of one."""
        namesakes = self._namesakes(reads)
        found = {path: kind or UNREAD for path, kind in namesakes if kind or self._presence(path).value}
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
        facts += (self._presence(path) for path, kind in self._namesakes(reads) if not kind)
        paths = {path for fact in facts for path in fact.paths}
        return all(fact.changed_at < since for fact in facts) and not self._have_changed(paths)

    def refresh(self, changed: Collection[str] | None) -> bool:
        """Forgets all if any of these real paths has changed, and says whether it did."""
        if not self._have_changed(changed):
            return False
        self.forget()
        return True

    def confirm(self) -> bool:
        """Works out each fact anew, and says whether all are as they were. No command may run afterwards."""
        self._is_confirmed = True
        known = {self._presence: self._presences, self._file: self._files, self._folder: self._folders}
        self.forget()
        return all(
            ask(path).value == fact.value for ask, facts in known.items() for path, fact in facts.items()
        )

    def forget(self) -> None:
        self._files, self._folders, self._presences, self._stamps = {}, {}, {}, {}

    def _have_changed(self, paths: Iterable[str] | None) -> bool:
        if not self._stamps:
            return False
        keys = self._stamps if paths is None else [(p, listed) for p in paths for listed in (False, True)]
        return any(self._look(*key)[0] != self._stamps[key][0] for key in keys if key in self._stamps)

    def _namesakes(self, reads: Reads) -> Iterator[tuple[str, str]]:
        """The paths that have a name that was looked for, each with its token if it needs no `_presence`."""
        codes = reads.sought_codes() if reads.host_folders else None
        for folder in reads.host_folders:
            index = self._folder(folder).value
            for code in index if codes is None else index.keys() & codes | index.keys() & {_ANY_NAME}:
                yield from index[code]

    def _presence(self, path: str) -> _Fact:
        """Whether a search in the sandbox would stop at it. It passes over a folder and a broken link."""
        if path not in self._presences:
            way = self._view().resolve(path)
            changed_at = self._note(way.paths, listed=False)
            self._presences[path] = _Fact(way.is_shown and os.path.isfile(way.end), way.paths, changed_at)
        return self._presences[path]

    def _file(self, path: str) -> _Fact:
        if path not in self._files:
            is_shown, paths, changed_at = self._presence(path)
            content = ""
            if os.path.isfile(paths[-1]):
                try:
                    source = SourceReader(self._journal).read(paths[-1], lambda real, _: os.lstat(real))
                    # Only a command without a sandbox can read one that is not shown.
                    content = token(source.content) + ("" if is_shown else "-")
                except UserError:
                    content = "unreadable"
            self._files[path] = _Fact(content, paths, changed_at)
        return self._files[path]

    def _folder(self, top: str) -> _Fact:
        """The paths in it, by their `name_code`."""
        if top not in self._folders:
            index: dict[int, list[tuple[str, str]]] = {}
            paths, changed_at, view = [], 0, self._view()
            pending: list[tuple[str, tuple[str, ...]]] = [(top.rstrip("/"), ())]
            for folder, above in pending:
                way = view.resolve(folder)
                changed_at = max(changed_at, self._note(way.paths, listed=False))
                paths += way.paths
                if not way.is_shown:
                    continue
                changed_at = max(changed_at, self._note([way.end], listed=True))
                if way.end in above:
                    # It gives each file above it names without end.
                    index.setdefault(_ANY_NAME, []).append((f"{folder}/", f"up {above[::-1].index(way.end)}"))
                    continue
                if os.path.isdir(way.end) and not os.access(way.end, os.R_OK):
                    index.setdefault(_ANY_NAME, []).append((f"{folder}/", "closed"))
                    # A search can find what cannot be listed, so nothing is known to be steady.
                    changed_at = sys.maxsize if os.access(way.end, os.X_OK) else changed_at
                for name, is_plain_file in view.listing(way).items():
                    path = f"{folder}/{name}"
                    index.setdefault(name_code(name), []).append((path, UNREAD if is_plain_file else ""))
                    if top.endswith("/") and not is_plain_file:
                        pending.append((path, (*above, way.end)))
            self._folders[top] = _Fact(index, list(dict.fromkeys(paths)), changed_at)
        return self._folders[top]

    def _note(self, paths: list[str], listed: bool) -> int:
        """When the last of them changed."""
        for path in paths:
            if (path, listed) not in self._stamps:
                self._stamps[path, listed] = self._look(path, listed)
        return max(self._stamps[path, listed][1] for path in paths)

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
        # Only a command's run needs its times. A record that had them would end with each new file in /tmp.
        if self._is_confirmed:
            return status.st_ino, 0
        # A folder on the way matters if it was moved here, which sets only its time of change.
        was_moved = status.st_ctime_ns != status.st_mtime_ns
        return (status.st_dev, status.st_ino), status.st_ctime_ns if was_moved else 0
