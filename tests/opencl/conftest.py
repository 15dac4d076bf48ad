import functools
import subprocess
from pathlib import Path

import pytest
from harness import CHECKOUT, TOOLCHAINS

from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.toolchain.repositories import provide


@functools.cache
def _pinned_llvm():
    fetching = Fetching(RepositoryOptions(str(TOOLCHAINS.parent)))
    return Path(provide("llvm", str(CHECKOUT / "rules"), fetching).installation.path)


@pytest.fixture
def llvm():
    """Runs a program of the pinned LLVM, and gives what it printed."""
    return lambda name, *args: subprocess.check_output([_pinned_llvm() / "bin" / name, *args], text=True)


@pytest.fixture
def ir(workspace, llvm):
    """The text of a bitcode output, without the line that names the file."""
    return lambda path: llvm("llvm-dis", workspace.output(path), "-o", "-").partition("\n")[2]
