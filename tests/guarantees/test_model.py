"""After any edits and accidents, builds and tests give the right result, and nothing runs needlessly.

PYBUILD_MODEL_STEPS=20000 is the long mode, a quarter for each test. PYBUILD_MODEL_SEED picks other walks.
"""

import collections
import contextlib
import os
import random

import pytest
from guarantees.model.host.walk import HostWalk
from guarantees.model.repositories.walk import RepositoryWalk
from guarantees.model.workspace.walk import WorkspaceWalk
from remote.servers import Nginx

from pybuild.execution import gpus, policy
from pybuild.store.removal import remove
from pybuild.stored.analyses import StoredAnalyses

STEPS_OF_EACH_TEST = int(os.environ.get("PYBUILD_MODEL_STEPS", 0)) // 4
SEED = os.environ.get("PYBUILD_MODEL_SEED", "0")
STEPS_IN_A_WALK = 500


@pytest.fixture
def server(tmp_path):
    with Nginx(tmp_path / "server") as server:
        yield server


@pytest.fixture
def take_steps(tmp_path, monkeypatch):
    """Gives a tally of what happened."""
    tally = collections.Counter()
    recall = StoredAnalyses.recall

    def counted_recall(*arguments):
        answer = recall(*arguments)
        tally["answers_from_stored_state"] += answer is not None
        return answer

    monkeypatch.setattr(StoredAnalyses, "recall", counted_recall)

    def take(usual_steps, name, kind, *arguments):
        steps, scratch = STEPS_OF_EACH_TEST or usual_steps, tmp_path / "walk"
        for first in range(0, steps, STEPS_IN_A_WALK):
            walk = kind(scratch, random.Random(f"{SEED} {name} {first}"), tally, *arguments)
            with contextlib.closing(walk):
                try:
                    for _ in range(min(STEPS_IN_A_WALK, steps - first)):
                        walk.step()
                except AssertionError as error:
                    error.add_note(
                        f"at step {first + len(walk.history)}, for {walk.labels}, after {walk.history[-8:]}"
                    )
                    raise
            remove(str(scratch))
            print(name, dict(tally), flush=True)
        # A short walk may meet nothing broken.
        assert tally["failed_builds"] or steps < STEPS_IN_A_WALK
        assert tally["failed_builds"] < steps / 3
        assert tally["quick_answers"] and tally["outdated_records"]
        return tally

    return take


@pytest.mark.parametrize("sandbox", ["namespaces", "plain"])
def test_a_walk_through_edits_of_a_workspace(take_steps, sandbox, tmp_path, monkeypatch, request):
    # A file stands for the GPU.
    monkeypatch.setattr(gpus, "DEVICES", (f"{tmp_path}/walk/outside/gpu",))
    policy._parse.cache_clear()
    request.addfinalizer(policy._parse.cache_clear)
    tally = take_steps(200, sandbox, WorkspaceWalk, sandbox)
    assert all(
        tally[kind] for kind in ("commands", "failed_tests", "cached_passes", "answers_from_stored_state")
    )


def test_a_walk_of_two_clones_on_changing_hosts(take_steps, server):
    tally = take_steps(55, "host", HostWalk, server)
    assert all(tally[kind] for kind in ("commands", "remote_hits", "shared_results"))


def test_a_walk_through_changes_of_repositories(take_steps, server):
    tally = take_steps(60, "repositories", RepositoryWalk, server)
    assert all(tally[kind] for kind in ("commands", "rules", "damaged_repositories"))
