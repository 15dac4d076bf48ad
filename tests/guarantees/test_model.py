"""After any edits and accidents, builds and tests give the right result, and a repeat runs nothing.

PYBUILD_MODEL_STEPS=20000 is the long mode; PYBUILD_MODEL_SEED picks other walks.
"""

import collections
import os
import random

import pytest
from guarantees.model.walk import Walk

from pybuild.execution import gpus, policy
from pybuild.store.removal import remove
from pybuild.stored.analyses import StoredAnalyses

STEPS = int(os.environ.get("PYBUILD_MODEL_STEPS", 400))
SEED = os.environ.get("PYBUILD_MODEL_SEED", "0")
STEPS_IN_A_WALK = 500


@pytest.mark.parametrize("sandbox", ["namespaces", "plain"])
def test_every_step_of_a_random_walk_is_right(sandbox, tmp_path, monkeypatch, request):
    tally = collections.Counter()
    scratch = tmp_path / "walk"
    # A file stands for the GPU.
    monkeypatch.setattr(gpus, "DEVICES", (f"{scratch}/outside/gpu",))
    policy._parse.cache_clear()
    request.addfinalizer(policy._parse.cache_clear)
    recall = StoredAnalyses.recall

    def counted_recall(*arguments):
        answer = recall(*arguments)
        tally["answers_from_stored_state"] += answer is not None
        return answer

    monkeypatch.setattr(StoredAnalyses, "recall", counted_recall)
    for first in range(0, STEPS // 2, STEPS_IN_A_WALK):
        walk = Walk(scratch, random.Random(f"{SEED} {sandbox} {first}"), sandbox, tally)
        try:
            for _ in range(min(STEPS_IN_A_WALK, STEPS // 2 - first)):
                walk.step()
        except AssertionError as error:
            error.add_note(
                f"at step {first + len(walk.history)}, for {walk.labels}, after {walk.history[-8:]}"
            )
            raise
        finally:
            walk.workspace.close()
        remove(str(scratch))
        print(dict(tally), flush=True)
    assert all(
        tally[kind] for kind in ("commands", "failed_tests", "cached_passes", "answers_from_stored_state")
    )
    # A short walk may meet no broken source.
    assert tally["failed_builds"] or tally["steps"] < STEPS_IN_A_WALK
    assert tally["failed_builds"] < tally["steps"] / 3
