"""The conditions under which a test took its figures. They are one of its files, so caches keep them."""

import contextlib
import functools
import json
import os
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pybuild.execution.internal import write_file
from pybuild.spawn import SpawnResult
from pybuild.store.content import Tree

CONDITIONS_FILE = "conditions.json"
METRICS_FILE = "metrics"
_MODEL_FIELDS = ("cpu family", "model", "CPU implementer", "CPU part")


class Conditions(NamedTuple):
    """Nothing is known of a run on a remote worker."""

    processor: str = ""
    # Whether no other command of the build ran here meanwhile.
    alone: bool = False
    # The action's key, if it covers all that the test can see.
    key: str = ""

    @classmethod
    def decode(cls, text: str) -> "Conditions":
        with contextlib.suppress(ValueError, TypeError):
            processor, alone, key = json.loads(text)
            return cls(str(processor), bool(alone), str(key))
        return cls()


class Overlaps:
    """Knows whether a command had this machine to itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = self._started = 0

    @contextlib.contextmanager
    def running(self) -> Iterator[Callable[[], bool]]:
        """Gives a function that says whether the command has been alone so far."""
        with self._lock:
            self._started += 1
            self._running += 1
            started, first = self._started, self._running == 1
        try:
            yield lambda: first and self._started == started
        finally:
            with self._lock:
                self._running -= 1


def with_conditions(result: SpawnResult, folder: str, exec_root: str, alone: bool, key: str) -> SpawnResult:
    """`folder` is the test's output. A test with no figures is left as it is."""
    tree = result.outputs.get(folder)
    if not isinstance(tree, Tree) or METRICS_FILE not in dict(tree.entries):
        return result
    text = json.dumps(Conditions(processor(), alone, key))
    entries = dict(tree.entries) | {
        CONDITIONS_FILE: write_file(f"{exec_root}/{folder}/{CONDITIONS_FILE}", text.encode())
    }
    return result._replace(outputs={folder: Tree(tuple(sorted(entries.items())))})


def processor() -> str:
    """Such as "AMD EPYC (25/1)". A virtual machine may give several generations one name."""
    return _processor_in(os.environ.get("PYBUILD_CPUINFO", "/proc/cpuinfo"))


@functools.cache
def _processor_in(path: str) -> str:
    with open(path, encoding="ascii", errors="replace") as file:
        facts = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in file)}
    model = "/".join(facts[name] for name in _MODEL_FIELDS if name in facts)
    return f"{facts.get('model name', os.uname().machine)} ({model})"
