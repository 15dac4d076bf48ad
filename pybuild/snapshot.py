"""Lets a new process see that a build has nothing to do, without loading or analyzing anything.

A session that ends with its last build still up to date writes down all that it read and made. If the
next session is asked for the same build and finds all of that unchanged, the answer is the same too.
"""

import contextlib
import marshal
import os
import sys
from typing import Any, NamedTuple

import xxhash

from pybuild.analysis.request import Analysis, Goal, Request
from pybuild.api.configuration import Configuration
from pybuild.api.depset import EMPTY, Depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.target import Target
from pybuild.engine.files import Files
from pybuild.errors import UserError
from pybuild.execution.disk import output_signature, source_content
from pybuild.execution.executor import Executor
from pybuild.execution.journal import pack
from pybuild.loading.repositories import RULES_DIR, RepositoryOptions

_FORMAT = 1
_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def code_stamps() -> dict[str, int | None]:
    """Changes when pybuild is upgraded. The rules are not in it: they are read as any .bzl file is."""
    paths = [f"{RULES_DIR}/predeclared.json"]
    for folder, inner, names in os.walk(_PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__", "builtin"})
        paths += (f"{folder}/{name}" for name in sorted(names))
    return {path: stamp(path) for path in paths}


def stamp(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


class Answer(NamedTuple):
    analysis: Analysis
    commands: int


class Snapshots:
    def __init__(self, output_base: str, exec_root: str, files: Files, executor: Executor) -> None:
        self._path = f"{output_base}/snapshot"
        self._exec_root = exec_root
        self._files = files
        self._executor = executor
        # Taken now, since the files may be replaced while this code runs.
        self._code = code_stamps()

    def save(self, request: Request, options: RepositoryOptions, answer: Answer) -> None:
        """The caller knows that the answer is still up to date."""
        analysis = answer.analysis
        goals = [
            (_parts(goal.target.label), [(file.root_path, file.path) for file in goal.shown.to_list()])
            for goal in analysis.goals
        ]
        shown = (goals, [_parts(target.label) for target in analysis.skipped], answer.commands)
        # Build settings are left out: they have no part in what is shown.
        place = {name: analysis.configuration[name] for name in ("compilation_mode", "cpu")}
        body = marshal.dumps((self._files.summary(), self._executor.summary(), shown, place))
        with contextlib.suppress(OSError):
            with open(self._path + ".new", "wb") as file:
                file.write(self._checksum(request, options, body) + body)
            os.replace(self._path + ".new", self._path)

    def recall(self, request: Request, options: RepositoryOptions) -> Answer | None:
        try:
            with open(self._path, "rb") as file:
                checksum, body = file.read(16), file.read()
            if checksum != self._checksum(request, options, body):
                return None
            loaded, (sources, outputs), (goals, skipped, commands), place = marshal.loads(body)
            if not (self._files.still_as(loaded) and self._unchanged(sources, outputs)):
                return None
        except (OSError, UserError):
            return None
        analysis = Analysis(Configuration.of(place), skipped=[_target(parts) for parts in skipped])
        for parts, paths in goals:
            target = _target(parts)
            shown = tuple(File(root_path, path, target.label) for root_path, path in paths)
            analysis.goals.append(Goal(target, Depset(shown, File), EMPTY))
        return Answer(analysis, commands)

    def _checksum(self, request: Request, options: RepositoryOptions, body: bytes) -> bytes:
        """Covers the question too, so the answer to another, or by another version, is never read."""
        question = (_FORMAT, sys.version, os.uname(), self._code, request, options)
        return xxhash.xxh3_128_digest(ascii(question).encode() + body)

    def _unchanged(self, sources: dict[str, Any], outputs: dict[str, Any]) -> bool:
        journal = self._executor.journal
        return all(
            pack(source_content(path, journal, _unwatched)) == content for path, content in sources.items()
        ) and all(
            output_signature(f"{self._exec_root}/{path}", _unwatched) == known
            for path, known in outputs.items()
        )


def _unwatched(path: str, listing: bool) -> None:
    """The graph is not loaded, so a change has nothing to put out of date."""


def _parts(label: Label) -> tuple[str, str, str]:
    return label.repo_name, label.package, label.name


def _target(parts: tuple[str, str, str]) -> Target:
    return Target(Label(*parts), None, ())
