"""The `workspace` fixture: write a tiny workspace, run pybuild in it, and see what ran."""

import pytest
from harness import Workspace


@pytest.fixture
def make_workspace(tmp_path):
    """Makes workspaces. Those with the same `home` share a disk cache."""
    made = []

    def make(name="workspace", home="home"):
        made.append(Workspace(tmp_path / name, tmp_path / home))
        return made[-1]

    yield make
    for workspace in made:
        workspace.close()


@pytest.fixture
def workspace(make_workspace):
    return make_workspace()
