"""Keeps what an extension or a repository rule made, beside the facts that it rests on."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pybuild import __version__
from pybuild.api.repository_rule import BAZEL_VERSION
from pybuild.engine.files import Files
from pybuild.engine.memo import Engine
from pybuild.engine.replay import Fact, Replay, digest
from pybuild.repositories.store import Store

_FORMAT = 2


class Outcome(NamedTuple):
    folder: str
    # What the evaluation returned, as JSON can hold it.
    result: Any


class _Record(NamedTuple):
    question: object
    # Its name, beside the record.
    folder: str
    result: Any
    facts: list[Fact]


class Records:
    def __init__(
        self,
        output_base: str,
        store: Store,
        engine: Engine,
        files: Files,
        inputs: Mapping[str, Callable[..., Any]],
        is_forced: Callable[[], object],
    ) -> None:
        """`inputs` has the functions whose keys are facts, by name."""
        self._base = output_base
        self._store = store
        self._engine = engine
        self._files = files
        self._inputs = inputs
        self._is_forced = is_forced

    def outcome(self, name: str, question: object, evaluate: Callable[[str], Any]) -> Outcome:
        """The recorded one if it still holds, else that of `evaluate`, which is given a new, empty folder.

        What is made may hold the folder's path, so it is never moved: it counts once a record names it.
        """
        home = f"{self._base}/{name}"
        path = f"{home}/record.json"
        asked = digest([_FORMAT, __version__, BAZEL_VERSION, os.uname().machine, question])
        replay = Replay(self._engine, self._inputs)
        with self._store.locked(home, name):
            record = None if self._is_forced() else _load(path)
            if not (record and record.question == asked and replay.hold(record.facts)):
                record = _Record(asked, *self._evaluate(home, replay, evaluate))
                _save(path, record)
        self._files.refresh_below(path)
        self._files.status(path)
        self._files.kind(f"{home}/{record.folder}")
        return Outcome(f"{home}/{record.folder}", record.result)

    def _evaluate(
        self, home: str, replay: Replay, evaluate: Callable[[str], Any]
    ) -> tuple[str, Any, list[Fact]]:
        with self._store.in_place(home) as folder, self._engine.recording(replay.is_fact) as read:
            result = evaluate(folder)
        return os.path.basename(folder), result, replay.facts(read)


def _load(path: str) -> _Record | None:
    try:
        with open(path, "rb") as file:
            record = _Record(**json.load(file))
        return record if os.path.isdir(os.path.join(os.path.dirname(path), record.folder)) else None
    except (OSError, ValueError, TypeError):
        return None


def _save(path: str, record: _Record) -> None:
    with open(path + ".new", "w", encoding="ascii") as file:
        file.write(json.dumps(record._asdict()))
    os.replace(path + ".new", path)
