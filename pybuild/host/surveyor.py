"""The process that keeps the survey of the host up to date.

As a process of its own, it works while pybuild loads BUILD files, and it can try namespaces.
Each request says whether to be thorough. The answer is an `Answer`.
"""

from __future__ import annotations

import gc
import hashlib
import marshal
import os

from pybuild import inotify
from pybuild.host import forks, glance
from pybuild.host.survey import Survey
from pybuild.sandbox.channel import Channel
from pybuild.system import checked_file
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Settings(TypedDict):
        roots: dict[str, str]
        hidden: tuple[str, ...]
        # Of --host_identity.
        name: str
        memo_folder: str
        # Whether to try namespaces.
        namespaces: bool
        # An inotify descriptor, which pybuild also has so that it need not ask while all is quiet; or -1.
        events: int

    class Answer(TypedDict):
        sandbox: str
        digest: str
        # Whether every later change will be an event.
        is_watched: bool
        # Some of the paths that were written since the last look.
        touched: list[str]
        # The path by which `glance` knows this view of the host.
        memo: str


# Raising it retires the memos, and every identity.
_VERSION = 1
_MOST_CHANGES_NOTED = 100
# With fewer folders, more processes save less than they cost.
_FEWEST_TO_SHARE = 1000


class _Watches:
    def __init__(self, descriptor: int) -> None:
        self._inotify = inotify.Inotify(descriptor) if descriptor >= 0 else None
        self._folders: dict[int, set[str]] = {}
        self._most = inotify.most_watches()
        self.known: set[str] = set()
        # Those of them in which nothing has happened since they were read.
        self.quiet: set[str] = set()

    def add(self, folder: str, real: str) -> None:
        has_room = folder in self.known or len(self._folders) < self._most
        if self._inotify and has_room and inotify.is_local(real):
            with suppress(OSError):
                number = self._inotify.add(real, inotify.NAMES | inotify.MODIFY | inotify.ATTRIB)
                self._folders.setdefault(number, set()).add(folder)
                self.known.add(folder)
                self.quiet.add(folder)

    def take_events(self) -> None:
        replaced: set[str] = set()
        for number, mask, name in self._inotify.events() if self._inotify else ():
            folders = (
                self._folders.pop(number, set()) if mask & inotify.DROPPED else self._folders.get(number)
            )
            if mask & inotify.OVERFLOW:
                self.quiet.clear()
            self.quiet -= folders or set()
            if mask & inotify.IS_FOLDER and mask & inotify.NAMES:
                replaced.update(f"{folder}/{name}/" for folder in folders or ())
        if below := tuple(replaced):
            self.quiet = {folder for folder in self.quiet if not f"{folder}/".startswith(below)}


class _Surveyor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Of this process, and of those that it forks.
        self._parents = (os.getppid(), os.getpid())
        self._sandbox = glance.kind_of_sandbox(settings["namespaces"])
        self._watches = _Watches(settings["events"])
        # Times of change mean nothing on another machine, to which CI may have carried the cache.
        machine = os.stat("/bin/sh").st_ctime_ns
        view = (_VERSION, machine, os.geteuid(), sorted(settings["roots"].items()), settings["hidden"])
        self._memo = f"{settings['memo_folder']}/survey-{_digest([view, settings['name']])}"
        self._identity = ""
        self._survey: Survey | None = None

    def look(self, thorough: bool) -> Answer:
        starts_with_glance = not (thorough or self._survey)
        if starts_with_glance and (identity := glance.glance(self._memo)):
            return self._answer(identity, is_watched=False, touched=[])
        if not self._survey:
            self._identity, folders = checked_file.read(self._memo) or ("", {})
            self._survey = Survey(self._settings["roots"], self._settings["hidden"], folders)
        survey, watches = self._survey, self._watches
        watches.take_events()
        confirmed = self._confirm(survey) if thorough else set()

        def is_unchanged(folder: str, real: str) -> bool:
            if folder in watches.quiet or folder in confirmed:
                return True
            self._end_if_unwanted()
            if not thorough and folder not in watches.known and survey.is_as_packaged(folder, real):
                return True
            watches.add(folder, real)
            return False

        survey.walk(is_unchanged)
        changes, touched = survey.take_changes()
        if touched or starts_with_glance or not self._identity:
            self._remember(survey, changes)
        is_watched = survey.folders.keys() <= watches.quiet
        return self._answer(self._identity, is_watched, sorted(touched)[:_MOST_CHANGES_NOTED])

    def _confirm(self, survey: Survey) -> set[str]:
        """Looks on several cores for the folders that are as remembered, which the walk then passes."""
        watches = self._watches
        if len(survey.folders.keys() - watches.quiet) < _FEWEST_TO_SHARE or forks.count() == 1:
            return set()
        doubtful = [(folder, real) for folder, real in survey.remembered() if folder not in watches.quiet]
        for folder, real in doubtful:
            watches.add(folder, real)

        def is_as_remembered(paths: tuple[str, str]) -> bool:
            self._end_if_unwanted()
            return survey.is_as_remembered(*paths)

        confirmed = {folder for folder, _ in forks.passing(is_as_remembered, doubtful)}
        watches.quiet -= {folder for folder, _ in doubtful} - confirmed
        return confirmed

    def _end_if_unwanted(self) -> None:
        if os.getppid() not in self._parents:
            os._exit(0)

    def _answer(self, identity: str, is_watched: bool, touched: list[str]) -> Answer:
        return {
            "sandbox": self._sandbox,
            "digest": identity,
            "is_watched": is_watched,
            "touched": touched,
            "memo": self._memo,
        }

    def _remember(self, survey: Survey, changes: dict[str, str]) -> None:
        parts = survey.parts() | ({"--host_identity": name} if (name := self._settings["name"]) else {})
        earlier, self._identity = self._identity, _digest([_VERSION, sorted(parts.items())])
        if earlier != self._identity:
            outermost = sorted(changes.items(), key=lambda change: (change[0].count("/"), change))
            note = {"parts": parts, "earlier": earlier, "changes": dict(outermost[:_MOST_CHANGES_NOTED])}
            path = f"{self._settings['memo_folder']}/identity-{self._identity}"
            checked_file.replace(path, marshal.dumps(note))
        checked_file.write(self._memo, (self._identity, survey.folders))
        glance.keep(self._memo, self._identity, survey.times_for_quick_look())


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def main(settings: Settings) -> None:
    # Nothing here makes a cycle, and the memo is many small objects.
    gc.disable()
    surveyor, pybuild = _Surveyor(settings), Channel(0, 1)
    with suppress(EOFError, BrokenPipeError):
        while True:
            pybuild.send(surveyor.look(thorough=pybuild.receive()))
    os._exit(0)
