"""The `workspace` fixture: write a tiny workspace, run pybuild in it, and see what ran."""

import fcntl

import pytest
from harness import SHARED_CACHE, Workspace

QUICK_FOLDERS = ("bazel", "cache", "cli", "insight", "modules", "starlark", "targets")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in QUICK_FOLDERS or item.path.name == "test_incremental.py":
            item.add_marker(pytest.mark.quick)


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


@pytest.fixture
def mlir_template(workspace):
    """The workspace of `pybuild init --template=mlir`, with //tools:calc-opt built. Tests share that."""
    (workspace.root / "MODULE.bazel").unlink()
    workspace.pybuild("init", "--template=mlir")
    SHARED_CACHE.parent.mkdir(parents=True, exist_ok=True)
    with open(SHARED_CACHE.parent / "mlir-template.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        workspace.share_cache().build("//tools:calc-opt")
    return workspace
