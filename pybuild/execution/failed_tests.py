"""The tests whose latest run on this machine did not pass. No earlier pass is served for these.

Each is an empty file in the user's cache, so that it outlasts `clean`, and an edit and its undoing.
"""

import contextlib
import hashlib
import os

from pybuild.api.action import TestAction
from pybuild.execution.keys import Recipe, SharedKey

# These tell the runs of `--runs_per_test` apart. When one run fails, the test has failed.
_RUN_VARIABLES = ("TEST_RUN_NUMBER", "TEST_RANDOM_SEED")


def test_identity(action: TestAction, recipe: Recipe, key: SharedKey) -> str:
    """Covers all that its key does, but for the number of the run."""
    folder = "/" + action.output_files[0].basename
    same_in_every_run = recipe | {
        "argv": [word for word in recipe["argv"] if not word.endswith(folder)],
        "env": {name: value for name, value in recipe["env"].items() if name not in _RUN_VARIABLES},
        "outputs": None,
    }
    return hashlib.sha256(ascii((same_in_every_run, key.inputs_digest)).encode()).hexdigest()


class FailedTests:
    """Lives for one build."""

    def __init__(self, cache_dir: str) -> None:
        self._folder = f"{cache_dir}/failed_tests"
        self._in_this_build: set[str] = set()

    def __contains__(self, identity: str) -> bool:
        return os.path.exists(f"{self._folder}/{identity}")

    def add(self, identity: str) -> None:
        self._in_this_build.add(identity)
        os.makedirs(self._folder, exist_ok=True)
        with open(f"{self._folder}/{identity}", "wb"):
            pass

    def note_pass(self, identity: str) -> None:
        if identity not in self._in_this_build:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{self._folder}/{identity}")
