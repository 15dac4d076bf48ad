import shutil
import subprocess

import pytest
from harness import CHECKOUT, OUTPUTS, TOOLCHAINS

from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.toolchain.repositories import provide


@pytest.fixture
def tool():
    """Runs a program of a pinned repository, and gives what it printed."""

    def run(repository, name, *args):
        fetching = Fetching(RepositoryOptions(str(TOOLCHAINS.parent)))
        found = provide(repository, str(CHECKOUT / "rules"), fetching)
        return subprocess.check_output([f"{found.installation.path}/bin/{name}", *args], text=True)

    return run


@pytest.fixture
def compiled():
    """The outputs of the CUDA or HIP compiles that a build ran, without their folders."""
    return lambda result: sorted(
        entry["listedOutputs"][0].rpartition("/")[2]
        for entry in result.actions
        if entry["mnemonic"].endswith(("DeviceCompile", "HostCompile"))
    )


@pytest.fixture
def example(workspace):
    """Makes one of examples/ the workspace."""

    def copy(name):
        shutil.copytree(CHECKOUT / "examples" / name, workspace.root, dirs_exist_ok=True, ignore=OUTPUTS)
        return workspace.share_cache()

    return copy
