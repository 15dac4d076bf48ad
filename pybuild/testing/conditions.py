"""The conditions under which a test took its figures. They are one of its files, so caches keep them."""

import contextlib
import functools
import json
import os
from typing import NamedTuple

from pybuild.execution.command import Command
from pybuild.execution.internal import write_file
from pybuild.execution.options import Runner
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
    # The action's own. No cache needs to keep it.
    slowed_by: str = ""

    @property
    def is_fit_for_timing(self) -> bool:
        return self.alone and not self.slowed_by

    @classmethod
    def decode(cls, text: str, slowed_by: str) -> "Conditions":
        with contextlib.suppress(ValueError, TypeError):
            processor, alone, key = json.loads(text)
            return cls(str(processor), bool(alone), str(key), slowed_by)
        return cls(slowed_by=slowed_by)


def with_conditions(result: SpawnResult, command: Command) -> SpawnResult:
    """A test with no figures is left as it is, and so is one that ran elsewhere."""
    folder, policy = command.action.path, command.policy
    tree = result.outputs.get(folder)
    ran_here = command.step.runner is not Runner.REMOTE
    if not ran_here or not isinstance(tree, Tree) or METRICS_FILE not in dict(tree.entries):
        return result
    key = command.key.base if policy.sandbox and policy.disk_cache and not policy.network else ""
    text = json.dumps([processor(), result.alone, key])
    entries = dict(tree.entries) | {
        CONDITIONS_FILE: write_file(f"{command.exec_root}/{folder}/{CONDITIONS_FILE}", text.encode())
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
