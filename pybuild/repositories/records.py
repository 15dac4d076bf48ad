"""Keeps what an extension or a repository rule made, beside the facts that it rests on."""

import json
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from pybuild import BAZEL_VERSION, __version__, workspace
from pybuild.engine.files import Files
from pybuild.engine.memo import Engine, Key, function_of, memoized
from pybuild.engine.replay import Fact, Functions, Replay, check_after, digest
from pybuild.repositories.same_files import have_same_files
from pybuild.repositories.store import Store
from pybuild.store.materialize import write_whole
from pybuild.store.removal import remove
from pybuild.system import file_clock

_FORMAT = 2
# A file that is written to during each of so many runs is taken to be written by the rule itself.
_MOST_RUNS = 3


class Outcome(NamedTuple):
    folder: str
    # What the evaluation returned, as JSON can hold it.
    result: Any
    # Differs once a repository that it has read, and so may have links into, has been made anew.
    stamp: object


class _Record(NamedTuple):
    # None if it answers nothing, and is kept only to compare its files with those of the next run.
    question: object
    # Its name, beside the record.
    folder: str
    result: Any
    facts: list[Fact]


class Records:
    def __init__(
        self,
        root: str,
        store: Store,
        engine: Engine,
        files: Files,
        inputs: Callable[[], Functions],
        is_forced: Callable[[], object],
        warn: Callable[[str], None],
    ) -> None:
        self._root = root
        self._base = workspace.output_base(root)
        self._store = store
        self._engine = engine
        self._files = files
        self._inputs = inputs
        self._is_forced = is_forced
        self._warn = warn
        self._configured = f"{self._base}/configured"
        # Whether a `local` rule has run that could make something else in a new process.
        self.has_unsteady_rule = False

    def outcome(
        self,
        name: str,
        subject: str,
        question: object,
        evaluate: Callable[[str], Any],
        more: Functions | None = None,
    ) -> Outcome:
        """The recorded one if it still holds, else that of `evaluate`, which is given a new, empty folder.

        What is made may hold the folder's path, so it is never moved: it counts once a record names it.
        """
        home = f"{self._base}/{name}"
        path = f"{home}/record.json"
        asked = digest([_FORMAT, __version__, BAZEL_VERSION, os.uname().machine, question])
        replay = Replay(
            self._engine, {**self._inputs(), **(more or {}), "process": function_of(self.depend_on_process)}
        )
        with self._store.locked(home, subject):
            record = _load(path)
            if record and not self._store.is_sound(f"{home}/{record.folder}", subject):
                record = None
            if self._is_forced() or not (record and record.question == asked and replay.hold(record.facts)):
                remove(path)
                # A run is abandoned whenever another rule must pause for it. The next can still compare.
                record = record and record._replace(question=None)
                try:
                    record = self._run(home, subject, asked, record, replay, evaluate)
                finally:
                    if record:
                        write_whole(path, json.dumps(record._asdict()).encode())
        self._files.refresh_below(home)
        self._files.status(path)
        self._files.kind(f"{home}/{record.folder}")
        stamp = digest([fact for fact in record.facts if fact[0] == "repository"])
        return Outcome(f"{home}/{record.folder}", record.result, stamp)

    def must_run(self, name: str) -> bool:
        """Whether `outcome` is sure to evaluate, whatever the question."""
        return bool(self._is_forced()) or not os.path.exists(f"{self._base}/{name}/record.json")

    @memoized
    def depend_on_process(self) -> str:
        """For a `local` rule. New in each process, and whenever a file that declares repositories changes."""
        for name in workspace.ROOT_MARKERS:
            self._files.read(f"{self._root}/{name}")
        return os.urandom(8).hex()

    def depend_on_configuring(self) -> None:
        """For a `configure` rule, while it runs."""
        self._files.read(self._configured)

    def forget_local(self) -> None:
        self._engine.forget((function_of(self.depend_on_process),))

    def forget_configured(self) -> None:
        with open(self._configured, "w") as file:
            file.write(os.urandom(8).hex())
        self._files.refresh_below(self._configured)

    def _run(
        self,
        home: str,
        subject: str,
        asked: object,
        last: _Record | None,
        replay: Replay,
        evaluate: Callable[[str], Any],
    ) -> _Record:
        with self._store.in_place(home, last and last.folder) as folder:
            started = time.time_ns()
            # Or a write in the first moments would be dated before the start.
            file_clock.wait_until_after(started)
            with self._engine.recording(replay.is_fact) as read:
                result = evaluate(folder)
            question = asked if self._held_still(subject, read, started) else None
        name = os.path.basename(folder)
        if last and have_same_files(f"{home}/{last.folder}", folder):
            # The old folder stays, so nothing that has read it is disturbed.
            result, name = json.loads(json.dumps(result).replace(f"/{name}", f"/{last.folder}")), last.folder
        else:
            self._store.seal(folder)
        self._store.keep_only(home, name)
        return _Record(question, name, result, replay.facts(read))

    def _held_still(self, subject: str, read: list[tuple[Key, Any]], started: int) -> bool:
        """Starts over if a file was written to during the run. False if that has not helped."""
        changed, paths = check_after(read, self._files, started, workspace.cache_dir())
        if paths and self._engine.fresh_starts() + 1 < _MOST_RUNS:
            self._warn(f"{paths[0]} was written to while {subject} ran, so it runs again")
            self._engine.start_over(changed)
        if changed:
            self._warn(
                f"{changed[0][1]} keeps changing while {subject} runs, so the next command runs it again; "
                'watch = "no" leaves out a file that it changes itself'
            )
            self._engine.keep_briefly()
        return not changed


def _load(path: str) -> _Record | None:
    try:
        with open(path, "rb") as file:
            return _Record(**json.load(file))
    except (OSError, ValueError, TypeError):
        return None
