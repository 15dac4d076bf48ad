"""Keeps analyses in a disk cache, and finds the one that holds for the files as they are now.

Their facts name no absolute path, so they hold in any checkout.
"""

import contextlib
import functools
import hashlib
import inspect
import json
import os
import platform
import weakref
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pybuild.analysis.request import Analysis, Request
from pybuild.analysis.test_runs import TestOptions
from pybuild.engine.memo import Engine, Key
from pybuild.engine.replay import Fact, Functions, Replay
from pybuild.errors import UserError
from pybuild.own_files import code_digest
from pybuild.repositories.catalog import RULES_DIR, Repositories, Repository
from pybuild.starlark.evaluation import compiles_rules
from pybuild.store.disk_cache import DiskCache
from pybuild.stored import codec
from pybuild.workspace import ROOT_MARKERS

_FORMAT = 1
# How many states of the workspace, such as branches, are remembered for one question.
_VARIANTS_KEPT = 8
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, zlib.error)


class Question(NamedTuple):
    request: Request
    tests: TestOptions
    # The folder of the disk cache, and its limit.
    cache: str
    cache_size: int
    # The name of what adds to the analysis, if anything does.
    extension: str = ""


class StoredAnalyses:
    """A question leads to a list of variants. Each has a record of its facts, and one of its graph."""

    def __init__(
        self,
        engine: Engine,
        repositories: Repositories,
        facts: Functions,
        given: Key,
        warn: Callable[[str], None],
    ) -> None:
        """The key `given` is set to a part of the question."""
        self._warn = warn
        self._engine = engine
        self._repositories = repositories
        self._replay = Replay(engine, facts, _portable)
        self._given = given
        # Taken now, since the files may be replaced while this code runs.
        self._code = code_digest(), compiles_rules()
        # The latest analysis of each question, with its key in the engine, until it is saved.
        self._offered: dict[Question, tuple[Key, Analysis]] = {}
        self._saved: dict[Question, weakref.ref[Analysis]] = {}

    def recall(self, question: Question) -> Analysis | None:
        """It is the same object for as long as it holds."""
        variant = self._engine.get(self._variant, question)
        analysis: Analysis | None = variant and self._engine.get(self._graph, question.cache, variant)
        return analysis

    def offer(self, question: Question, key: Key, analysis: Analysis) -> None:
        if question not in self._saved or self._saved[question]() is not analysis:
            self._offered[question] = (key, analysis)

    def save(self, only_first: bool) -> None:
        """Those that still hold. Later analyses of a question can wait, so that a BUILD edit stays quick."""
        for question in [each for each in self._offered if not (only_first and each in self._saved)]:
            key, analysis = self._offered.pop(question)
            if self._engine.is_current(key, analysis):
                self._saved[question] = weakref.ref(analysis)
                with contextlib.suppress(codec.Unstorable):
                    self._write(question, key, analysis)

    def _write(self, question: Question, key: Key, analysis: Analysis) -> None:
        cache = DiskCache(question.cache, question.cache_size, self._warn)
        name = self._name(question)
        facts = json.dumps(self._facts(key)).encode()
        variant = hashlib.sha256(name.encode() + facts).hexdigest()
        if any(cache.read_record(variant, kind) is None for kind in ("facts", "graph")):
            graph = codec.encode(analysis, functools.cache(self._repositories.get))
            cache.write_record(variant, "graph", zlib.compress(graph, 1))
            cache.write_record(variant, "facts", zlib.compress(facts, 1))
        variants = [variant, *(other for other in _variants(cache, name) if other != variant)]
        cache.write_record(name, "variants", "\n".join(variants[:_VARIANTS_KEPT]).encode())
        cache.finish()

    def _facts(self, analysis: Key) -> list[Fact]:
        read = list(self._engine.inputs_of(analysis, self._replay.is_fact))
        for key, value in read:
            # What reads the outside world, or is set from there, is never a generator.
            is_covered = (
                self._replay.is_fact(key) or key == self._given or inspect.isgeneratorfunction(key[0])
            )
            if isinstance(value, UserError) or not is_covered:
                raise codec.Unstorable(f"what {key[0].__qualname__} gave")
        return self._replay.facts(read)

    def _name(self, question: Question) -> str:
        """The root's module file keeps other workspaces that share the cache out of the list."""
        markers = [self._repositories.read("", name) for name in ROOT_MARKERS]
        built_in = sorted(os.listdir(f"{RULES_DIR}/repos"))
        asked = (_FORMAT, self._code, platform.machine(), built_in, markers, question.request, question.tests)
        return hashlib.sha256(ascii((asked, question.extension)).encode()).hexdigest()

    def _variant(self, question: Question) -> str | None:
        cache = _for_reading(question.cache)
        with contextlib.suppress(UserError):
            for variant in _variants(cache, self._name(question)):
                with contextlib.suppress(*_MALFORMED):
                    facts = _read(cache, variant, "facts")
                    if facts is not None and self._replay.hold(json.loads(facts)):
                        return variant
        return None

    def _graph(self, folder: str, variant: str) -> Analysis | None:
        with contextlib.suppress(UserError, *_MALFORMED):
            if graph := _read(_for_reading(folder), variant, "graph"):
                return codec.decode(graph, functools.cache(self._repositories.get))
        return None


def _portable(value: Any) -> Any:
    if not isinstance(value, Repository):
        return value
    tool = value.installation
    return value.settings, tool and (tool.name, tool.identity, tool.relocatable)


def _for_reading(folder: str) -> DiskCache:
    """The build that follows warns of a folder that cannot be read."""
    return DiskCache(folder, 0, lambda warning: None)


def _variants(cache: DiskCache, name: str) -> Iterator[str]:
    lines = (cache.read_record(name, "variants") or b"").decode("ascii", errors="replace").split()
    return filter(str.isalnum, lines)


def _read(cache: DiskCache, variant: str, kind: str) -> bytes | None:
    record = cache.read_record(variant, kind)
    return record and zlib.decompress(record)
