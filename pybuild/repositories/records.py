"""Keeps what an extension or a repository rule made, beside a list of all that it read.

The list is of the engine's own keys, so a new process checks it by asking the engine for each.
"""

import dataclasses
import fcntl
import json
import os
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import xxhash

from pybuild import __version__, workspace
from pybuild.api.repository_rule import BAZEL_VERSION
from pybuild.errors import UserError
from pybuild.repositories.services import Services
from pybuild.store.removal import remove

_FORMAT = 1


class Outcome(NamedTuple):
    folder: str
    # What the evaluation returned, as JSON can hold it.
    result: Any


class Records:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._base = workspace.output_base(services.workspace)

    def outcome(self, name: str, question: object, evaluate: Callable[[str], Any]) -> Outcome:
        """The recorded one if it still holds, else that of `evaluate`, which is given a new, empty folder.

        What is made may hold the folder's path, so it is never moved: it counts once a record names it.
        """
        services = self._services
        home = f"{self._base}/{name}"
        record = f"{home}/record.json"
        asked = _digest([__version__, BAZEL_VERSION, os.uname().machine, question])
        os.makedirs(os.path.dirname(home), exist_ok=True)
        with open(home + ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            outcome = None if services.option("refetch") else self._recall(record, asked)
            outcome = outcome or self._evaluate(record, asked, evaluate)
        services.files.refresh_below(record)
        services.files.status(record)
        services.files.kind(outcome.folder)
        return outcome

    def _recall(self, path: str, asked: str) -> Outcome | None:
        engine, inputs = self._services.engine, self._services.inputs
        try:
            with open(path, "rb") as file:
                record = json.load(file)
            if (record["format"], record["question"]) != (_FORMAT, asked):
                return None
            outcome = Outcome(os.path.join(os.path.dirname(path), record["folder"]), record["result"])
            keys = [((inputs[kind], *arguments), digest) for kind, arguments, digest in record["read"]]
        except (OSError, ValueError, LookupError, TypeError):
            return None
        try:
            # In the order of reading, since an early change may make a later read meaningless.
            holds = os.path.isdir(outcome.folder) and all(_digest(engine.get(*k)) == d for k, d in keys)
        except UserError:
            return None
        return outcome if holds else None

    def _evaluate(self, path: str, asked: str, evaluate: Callable[[str], Any]) -> Outcome:
        kinds = {function: kind for kind, function in self._services.inputs.items()}
        home = os.path.dirname(path)
        # A path that was never used, so that nothing known of the last folder is taken to be of this one.
        folder = f"{home}/{os.urandom(4).hex()}"
        remove(path)
        remove(home)
        os.makedirs(folder)
        try:
            with self._services.engine.recording(lambda key: key[0] in kinds) as read:
                result = evaluate(folder)
        except BaseException:
            remove(home)
            raise
        record = {
            "format": _FORMAT,
            "question": asked,
            "folder": os.path.basename(folder),
            "result": result,
            "read": [(kinds[key[0]], key[1:], _digest(value)) for key, value in read.items()],
        }
        with open(path + ".new", "w", encoding="ascii") as file:
            file.write(json.dumps(record))
        os.replace(path + ".new", path)
        return Outcome(folder, result)


def _digest(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, default=_as_json).encode())


def _as_json(value: Any) -> object:
    if isinstance(value, bytes):
        return xxhash.xxh3_128_hexdigest(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, frozenset):
        return sorted(value)
    return [getattr(value, field.name) for field in dataclasses.fields(value)]
