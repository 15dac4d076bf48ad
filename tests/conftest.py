"""The `workspace` fixture: write a tiny workspace, run pybuild in it, and see what ran."""

import compileall
import fcntl
import os
import sys
from pathlib import Path

import isolation
import pytest
from harness import CHECKOUT, SHARED_CACHE, Workspace

from pybuild.execution import gpus

QUICK_FOLDERS = ("bazel", "cache", "cli", "insight", "modules", "starlark", "targets")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """However pytest was started, it starts again in isolation."""
    if isolation.VARIABLE in os.environ or config.option.help or config.option.collectonly:
        return
    # The checkout is about to be read-only, and each process would compile an edited module again.
    compileall.compile_dir(CHECKOUT / "pybuild", quiet=2)
    writable = [CHECKOUT / ".pytest_cache", Path(".hypothesis")]
    if config.option.basetemp:
        writable.append(Path(config.option.basetemp).parent)
    for folder in writable:
        folder.mkdir(parents=True, exist_ok=True)
    if config.option.xmlpath:
        writable.append(report := Path(config.option.xmlpath))
        report.parent.mkdir(parents=True, exist_ok=True)
        report.touch()
    if config.option.markexpr == "gpu":
        # Here, since the setuid program that makes them cannot work in a user namespace.
        gpus.make_device_files()
        # A driver may make more on first use.
        writable.append(Path("/dev"))
    options = [f"--writable={path.resolve()}" for path in writable]
    command = [sys.executable, "-m", "pytest", *map(str, config.invocation_params.args)]
    os.execv(sys.executable, [sys.executable, isolation.__file__, *options, *command])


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
